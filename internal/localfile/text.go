package localfile

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// ReadText returns the file's content as [DecodeText] gives it, and refuses one of more
// than limit bytes. A pipe is read like a file. Errors of the file system are
// returned as they are.
func ReadText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fault.TooLarge.Errorf("%s is larger than %d bytes", path, limit).
			Next("Check that it is the right file")
	}
	return DecodeText(raw)
}

// DecodeText returns raw as UTF-8 with LF line ends and no byte order mark. UTF-16
// is known by its mark.
func DecodeText(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}
