package keylines

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

// The digits in a line of a key file, as ssh-keygen and OpenSSL write them.
const openSSHWidth, pemWidth = 70, 64

// convert returns the private numbers of a key that has no passphrase, and the
// runs of digits that hold them in each format that it can be saved in.
func convert(block *pem.Block) (numbers [][]byte, runs []string) {
	key, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
	if err != nil { // it is locked, or no key to sign with
		return nil, nil
	}
	if pointer, ok := key.(*ed25519.PrivateKey); ok {
		key = *pointer
	}
	// A format that cannot hold the key gives no bytes, and so no runs.
	var traditional []byte
	switch key := key.(type) {
	case ed25519.PrivateKey:
		numbers = [][]byte{key.Seed()}
	case *ecdsa.PrivateKey:
		scalar, err := key.Bytes()
		if err != nil {
			return nil, nil
		}
		numbers = [][]byte{bytes.TrimLeft(scalar, "\x00")}
		traditional, _ = x509.MarshalECPrivateKey(key)
	case *rsa.PrivateKey:
		derived := key.Precomputed
		if derived.Qinv == nil {
			return nil, nil
		}
		numbers = [][]byte{key.D.Bytes(), key.Primes[0].Bytes(), key.Primes[1].Bytes(), derived.Dp.Bytes(), derived.Dq.Bytes(), derived.Qinv.Bytes()}
		traditional = x509.MarshalPKCS1PrivateKey(key)
	default:
		return nil, nil
	}
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
	runs = append(privateRuns(traditional, pemWidth, numbers), privateRuns(pkcs8, pemWidth, numbers)...)
	if openSSH, err := ssh.MarshalPrivateKey(key, ""); err == nil {
		runs = append(runs, privateRuns(openSSH.Bytes, openSSHWidth, numbers)...)
	}
	return numbers, runs
}

// privateRuns returns what each line of raw's base64 has of the numbers, which
// every format keeps together. No comment or check value has a part in a run.
func privateRuns(raw []byte, width int, numbers [][]byte) (runs []string) {
	from, to := len(raw), 0
	for _, number := range numbers {
		if at := bytes.Index(raw, number); at >= 0 {
			from, to = min(from, at), max(to, at+len(number))
		}
	}
	digits := base64.RawStdEncoding.EncodeToString(raw)
	for start, last := (from*8+5)/6, to*8/6; start < last; {
		end := min(last, start-start%width+width)
		if (end-start)*6 >= minOwnBytes*8 {
			runs = append(runs, digits[start:end])
		}
		start = end
	}
	return runs
}
