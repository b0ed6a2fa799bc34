package directfs

import (
	"bufio"
	"context"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// Masked content arrives in pieces of odd sizes, which cost the kernel a
	// quarter more to write than whole, aligned blocks do.
	writeBlock = 256 << 10
	// After this much content, the size that its source states is believed.
	trusted = 64 << 20
	// stretch is how much of the disk a large file takes at a time.
	stretch = 16 << 20
)

// fill writes the staged content.
func (w *write) fill(ctx context.Context, fill func(io.Writer) error) error {
	var reserved int64
	blocks := bufio.NewWriterSize(filesys.Moving(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
		before := w.length
		w.length += int64(len(p))
		if before < trusted && w.length >= trusted && lacks(w.temp, w.how.Likely-w.length) {
			return 0, fault.NoSpace.Errorf("cannot write %s: its source states %d bytes, more than the disk has free; the old file, if any, is whole", w.name, w.how.Likely).
				Next("Free some space, or copy a part of it")
		}
		if w.length > reserved && w.how.Likely-reserved >= stretch && reserve(w.temp, reserved, stretch) {
			reserved += stretch
		}
		return w.temp.Write(p)
	})), int(min(w.how.Likely, writeBlock)))
	if err := fill(blocks); err != nil {
		return err
	}
	if err := blocks.Flush(); err != nil || reserved <= w.length {
		return err
	}
	return w.temp.Truncate(w.length) // which gives back the rest of the stretch
}
