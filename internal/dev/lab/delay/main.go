//go:build linux

// Command delay joins two TUN devices and holds every IP packet for a fixed time,
// so that TCP's own handshake, slow start and acknowledgements feel the distance.
//
//	delay DEVICE_A DEVICE_B ONE_WAY_DELAY
package main

import (
	"log"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

type packet struct {
	due  time.Time
	data []byte
}

func openTUN(name string) *os.File {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR, 0)
	if err != nil {
		log.Fatal(err)
	}
	request, err := unix.NewIfreq(name)
	if err != nil {
		log.Fatal(err)
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		log.Fatal(err)
	}
	return os.NewFile(uintptr(fd), name)
}

func carry(from, to *os.File, delay time.Duration) {
	const inFlight = 8192
	queue, free := make(chan packet, inFlight), make(chan []byte, inFlight+2)
	go func() {
		for p := range queue {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // a device that is down loses the packet, as a cut cable would
			free <- p.data[:cap(p.data)]
		}
	}()
	for {
		var buf []byte
		select {
		case buf = <-free:
		default:
			buf = make([]byte, 9216)
		}
		n, err := from.Read(buf)
		if err != nil {
			log.Fatal(err)
		}
		queue <- packet{time.Now().Add(delay), buf[:n]}
	}
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: delay DEVICE_A DEVICE_B ONE_WAY_DELAY")
	}
	delay, err := time.ParseDuration(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	a, b := openTUN(os.Args[1]), openTUN(os.Args[2])
	go carry(a, b, delay)
	carry(b, a, delay)
}
