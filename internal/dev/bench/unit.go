//go:build linux

package main

import (
	"fmt"
	"math"
	"strconv"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// A unit shows samples. The zero value shows seconds as milliseconds.
type unit struct {
	name    string
	convert func(float64) float64
}

// rate shows the time that size bytes took as a speed.
func rate(size int) unit {
	return unit{"MB/s", func(seconds float64) float64 { return float64(size) / 1e6 / seconds }}
}

func megabytes() unit { return unit{"MB", func(bytes float64) float64 { return bytes / 1e6 }} }
func kilobytes() unit { return unit{"KB", func(bytes float64) float64 { return bytes / 1e3 }} }

func (u unit) orTime() unit {
	if u.convert == nil {
		return unit{"ms", func(seconds float64) float64 { return seconds * 1000 }}
	}
	return u
}

func (u unit) show(sample float64) string {
	u = u.orTime()
	return digits(u.convert(sample)) + " " + u.name
}

// spread shows a median with its quartiles, unless they say nothing.
func (u unit) spread(f figure) string {
	if f.low == f.high {
		return u.show(f.median)
	}
	a, b := u.orTime().convert(f.low), u.orTime().convert(f.high)
	return fmt.Sprintf("%s (%s–%s)", u.show(f.median), digits(min(a, b)), digits(max(a, b)))
}

// digits keeps three significant digits, or all that stand before the point.
func digits(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func byteCount(size int) string {
	switch {
	case size >= gib:
		return fmt.Sprint(size/gib, " GiB")
	case size >= mib:
		return fmt.Sprint(size/mib, " MiB")
	}
	return fmt.Sprint(size/kib, " KiB")
}

// counting names a size in things other than bytes.
func counting(things string) func(int) string {
	return func(count int) string { return fmt.Sprint(count, " ", things) }
}
