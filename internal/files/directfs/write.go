package directfs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	maxLinks = 40
	// anyone is the mode that leaves the choice to the umask.
	anyone  fs.FileMode = 0o666
	private fs.FileMode = 0o600
)

// Write implements [filesys.Backend].
func (b *Backend) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	if how.Check != nil {
		return fault.Unsupported.Errorf("a check needs a shell on a server, so nothing was written").
			Next("Write without it, or use an account with a shell")
	}
	return b.at(ctx, name, func(sys system, name string) error {
		w := &write{op: b.op, sys: sys, name: name, how: how, former: filesys.FormerOf(ctx)}
		if err := w.locate(); err != nil {
			return err
		}
		if err := w.stage(); err != nil {
			return err
		}
		w.tellFormer(name)
		defer func() {
			for _, name := range w.toRemove {
				sys.discard(name)
			}
		}()
		defer w.temp.Close()
		if err := w.fill(ctx, fill); err != nil {
			return err
		}
		// Two commits that wrote into the same file would mix their contents.
		done, err := b.replacing.Take(ctx, path.Base(w.name))
		if err != nil {
			return err
		}
		defer done()
		if w.old != nil || how.Append || how.IfSum != "" { // else one rename is all
			defer sys.lock(ctx, w.name)()
		}
		return w.commit(ctx)
	})
}

// A write is one change to one file.
type write struct {
	op   *filesys.Operation
	sys  system
	name string
	how  filesys.Change

	former *filesys.Former // nil unless the caller asks
	start  bytes.Buffer    // what has been read of the old file
	made   int             // folders above it

	old      fs.FileInfo  // nil for a new file
	kind     filesys.Kind // of old
	temp     file
	tempName string
	length   int64    // of its content
	apart    bool     // temp is in another folder
	toRemove []string // in the end
}

// locate follows links to the file itself, and checks that it may be written.
func (w *write) locate() error {
	for range maxLinks {
		info, err := w.sys.Lstat(w.name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case info.Mode().Type() != fs.ModeSymlink:
			w.old = info
			return w.writable()
		}
		// The system must be willing to follow the link itself.
		if _, err := w.sys.Stat(w.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		target, err := w.sys.Readlink(w.name)
		if err != nil {
			return err
		}
		if !path.IsAbs(target) && !filepath.IsAbs(target) {
			target = filesys.Join(parent(w.name), target)
		}
		w.name = filepath.ToSlash(target)
	}
	return errors.New("too many levels of symbolic links")
}

func (w *write) writable() error {
	if err := filesys.Regular(w.old.Mode()); err != nil {
		return err
	}
	w.findKind()
	f, err := w.sys.reopen(w.name, 0)
	if err == nil {
		return f.Close()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, filesys.ErrNoSpace) {
		return err
	}
	if w.mayHideACL() {
		return filesys.ErrBusy
	}
	return nil // a running program cannot be opened, but can be replaced
}

func (w *write) findKind() {
	if w.how.Append {
		return
	}
	part := filesys.Range{Length: filesys.KindLength}
	if w.former != nil && w.old.Size() <= filesys.MaxFormer { // which takes no more round trips
		part.Length = w.old.Size()
	}
	var err error
	if w.old.Size() > 0 { // to read a file of /proc may have effects
		err = w.sys.read(w.name, w.old.Size(), part, &w.start)
	}
	start := w.start.Bytes()[:min(w.start.Len(), filesys.KindLength)]
	if w.kind = filesys.KindOf(w.name, w.old.Mode(), start); err != nil && w.kind == filesys.Text {
		w.kind = filesys.Data
	}
}

// keepsInode is the rule that [filesys.Kind] describes.
func (w *write) keepsInode() bool {
	return w.kind == filesys.Text && w.mode() == w.old.Mode() && w.length <= filesys.MaxEdit || w.mayHideACL()
}

// mayHideACL reports whether an access list could be in force unseen. The
// group's bits of the mode are then its mask, and with none it grants nothing.
// For a program, which may be running, only what it grants beyond others' rights counts.
func (w *write) mayHideACL() bool {
	mask := w.mode() & 0o070
	if w.kind == filesys.Program {
		mask &^= w.mode() << 3
	}
	return w.sys.hidesACLs() && mask != 0
}

// stage makes the temporary file, beside the final one if it can.
func (w *write) stage() error {
	perm := private
	if w.old == nil && w.mode() == 0 {
		perm = anyone
	}
	create := func(dir string) (err error) {
		w.tempName = filesys.Join(dir, w.op.StagedName())
		w.toRemove = []string{w.tempName}
		w.temp, err = w.sys.create(w.tempName, perm)
		return err
	}
	dir := parent(w.name)
	err := create(dir)
	switch {
	case w.old == nil && errors.Is(err, fs.ErrNotExist):
		if w.made, err = mkdirAll(w.sys, dir, fs.ModePerm); err != nil {
			return err
		}
		return create(dir)
	case w.old != nil &&
		(errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrNotExist)):
		// The last is what /proc says. Any other failure, such as that of a quota,
		// could strike the old file as well.
		w.apart = true
		for _, dir := range w.sys.spare() {
			if create(dir) == nil {
				return nil
			}
		}
	}
	return err
}

// mode returns the final file's mode, or zero for that of any new file.
func (w *write) mode() fs.FileMode {
	if w.old != nil {
		return cmp.Or(w.how.Mode, w.old.Mode())
	}
	return cmp.Or(w.how.Mode, w.how.NewMode)
}

const (
	// Masked content arrives in pieces of odd sizes, which cost the kernel a
	// quarter more to write than whole, aligned blocks do.
	writeBlock = 256 << 10
	// After this much content, the size that its source states is believed.
	believeAfter = 64 << 20
	// reserveStep is how much of the disk a large file takes at a time.
	reserveStep = 16 << 20
	// Content that replaces a file is synced. Sent to the disk in steps of this size as
	// it arrives, little of it is left to wait for.
	writebackStep = 4 << 20
)

// fill writes the staged content.
func (w *write) fill(ctx context.Context, fill func(io.Writer) error) error {
	var reserved int64
	blocks := bufio.NewWriterSize(w.op.Meter(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
		before := w.length
		w.length += int64(len(p))
		if before < believeAfter && w.length >= believeAfter && lacks(w.temp, w.how.SizeHint-w.length) {
			return 0, fault.NoSpace.Errorf("cannot write %s: its source states %d bytes, more than the disk has free; "+
				"the old file, if any, is whole", w.name, w.how.SizeHint).
				Next("Free some space, or copy a part of it")
		}
		if w.length > reserved && w.how.SizeHint-reserved >= reserveStep && reserve(w.temp, reserved, reserveStep) {
			reserved += reserveStep
		}
		if w.old != nil && w.length/writebackStep > before/writebackStep {
			startWriteback(w.temp)
		}
		return w.temp.Write(p)
	})), int(min(w.how.SizeHint, writeBlock)))
	if err := fill(blocks); err != nil {
		return err
	}
	if err := blocks.Flush(); err != nil || reserved <= w.length {
		return err
	}
	return w.temp.Truncate(w.length) // which gives back the rest of the reserve
}
