package keylines

import (
	"bytes"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// layout returns the part of raw that is private, and the public key if that
// part repeats some of it.
func layout(raw []byte) (private, public []byte) {
	if rest, ok := bytes.CutPrefix(raw, []byte("openssh-key-v1\x00")); ok {
		if private, public, ok := openSSHLayout(rest); ok {
			return private, public
		}
	}
	return derPrivate(raw), nil
}

func openSSHLayout(s cryptobyte.String) (private, public []byte, ok bool) {
	var cipher, skipped []byte
	const keyCountSize, checkSize, maxPadding = 4, 8, 15
	if !readString(&s, &cipher) || !readString(&s, &skipped) || !readString(&s, &skipped) ||
		!s.Skip(keyCountSize) || !readString(&s, &public) || !readString(&s, &private) {
		return nil, nil, false
	}
	fields := cryptobyte.String(private)
	if string(cipher) != "none" || !fields.Skip(checkSize) {
		return private, public, true
	}
	// The last field is the comment, which other keys share.
	lastSize := 0
	for size := len(fields); readString(&fields, &skipped); size = len(fields) {
		lastSize = size
	}
	if len(fields) > maxPadding {
		return private, public, true
	}
	return private[:len(private)-lastSize], public, true
}

func readString(s *cryptobyte.String, out *[]byte) bool {
	var size uint32
	return s.ReadUint32(&size) && s.ReadBytes(out, int(size))
}

// derPrivate returns the private part of der, or all of it if it is not a
// structure known here.
func derPrivate(der []byte) []byte {
	const rsaFields, rsaPublicFields, dsaFields = 9, 3, 6
	var (
		sequence, afterRSAPublic, field cryptobyte.String
		tag                             asn1.Tag
	)
	if input := cryptobyte.String(der); !input.ReadASN1(&sequence, asn1.SEQUENCE) || !input.Empty() {
		return der
	}
	count := 0
	for sequence.ReadAnyASN1(&field, &tag) {
		if tag == asn1.OCTET_STRING {
			// The scalar of SEC 1, or what PKCS #8 wraps or has encrypted.
			return derPrivate(field)
		}
		if count++; count == rsaPublicFields {
			afterRSAPublic = sequence
		}
	}
	switch {
	case count >= rsaFields:
		return afterRSAPublic
	case count == dsaFields:
		return field
	}
	return der
}
