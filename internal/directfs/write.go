package directfs

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/internal/filesys"
)

const (
	maxLinks = 40
	// Masked content arrives in pieces of odd sizes, which cost the kernel a
	// quarter more to write than whole, aligned blocks do.
	writeBlock = 256 << 10
	// anyone is the mode that leaves the choice to the umask.
	anyone  fs.FileMode = 0o666
	private fs.FileMode = 0o600
)

// Write implements [filesys.Backend].
func (b *Backend) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	return b.at(ctx, name, func(sys system, name string) error {
		w := &write{sys: sys, name: name, how: how}
		if err := w.locate(); err != nil {
			return err
		}
		if err := w.stage(); err != nil {
			return err
		}
		err := w.finish(ctx, fill)
		if _, kept := errors.AsType[*filesys.StagedError](err); !kept && !w.renamed {
			sys.discard(w.tempName)
		}
		return err
	})
}

// A write is one change to one file.
type write struct {
	sys  system
	name string
	how  filesys.Change

	old      fs.FileInfo // nil for a new file
	temp     file
	tempName string
	inPlace  bool // a rename would lose something
	renamed  bool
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
	f, err := w.sys.reopen(w.name, 0)
	if err == nil {
		return f.Close()
	}
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil // a running program cannot be opened, but can be replaced
}

// stage makes the temporary file, beside the final one if it can.
func (w *write) stage() error {
	perm := private
	if w.old == nil && w.mode() == 0 {
		perm = anyone
	}
	create := func(dir string) (err error) {
		w.tempName = filesys.Join(dir, filesys.TempName())
		w.temp, err = w.sys.create(w.tempName, perm)
		return err
	}
	dir := parent(w.name)
	err := create(dir)
	switch {
	case w.old == nil && errors.Is(err, fs.ErrNotExist):
		if err := mkdirAll(w.sys, dir, fs.ModePerm); err != nil {
			return err
		}
		return create(dir)
	case w.old != nil && err != nil && !errors.Is(cmp.Or(filesys.Cause(err.Error()), err), filesys.ErrNoSpace):
		w.inPlace = true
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

func (w *write) finish(ctx context.Context, fill func(io.Writer) error) error {
	blocks := bufio.NewWriterSize(until(ctx, w.temp), int(min(w.how.Likely, writeBlock)))
	err := fill(blocks)
	if err == nil {
		err = blocks.Flush()
	}
	if err == nil {
		err = w.dress(ctx)
	}
	if err == nil && w.old != nil && !w.how.Append {
		err = w.temp.Sync() // or a power cut could take old and new at once
	}
	if err := cmp.Or(err, w.temp.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := w.unchanged(); err != nil {
		return err
	}
	if !w.inPlace {
		if err := w.sys.setTime(w.tempName, w.how); err != nil {
			return err
		}
		err := w.sys.Rename(w.tempName, w.name)
		// A mount point refuses the rename.
		if w.renamed = err == nil; w.renamed || w.old == nil {
			return err
		}
	}
	return w.copyIn()
}

// dress gives the staged file the final one's owner and mode, or finds that it
// cannot stand in for it.
func (w *write) dress(ctx context.Context) error {
	if w.old == nil {
		if w.mode() == 0 {
			return nil
		}
		return w.temp.Chmod(w.mode())
	}
	if w.inPlace = w.inPlace || w.how.Append; w.inPlace {
		return nil
	}
	uid, gid, sole := w.sys.owner(ctx, w.name, w.old)
	standsIn := sole && !w.sys.hasACL(w.name) && !w.sys.hasACL(w.tempName) && (uid < 0 || w.temp.Chown(uid, gid) == nil) && w.temp.Chmod(w.mode()) == nil
	w.inPlace = !standsIn
	return nil
}

func (w *write) unchanged() error {
	if w.how.IfSum == "" {
		return nil
	}
	if w.old == nil {
		return filesys.ErrChanged
	}
	sum := sha256.New()
	if err := w.sys.read(w.name, w.old.Size(), filesys.Range{Length: filesys.MaxEdit + 1}, sum); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != w.how.IfSum {
		return filesys.ErrChanged
	}
	return nil
}

// copyIn puts the staged content into the old file. It heeds no cancellation,
// which would leave the file incomplete.
func (w *write) copyIn() error {
	staged, err := w.sys.Stat(w.tempName)
	if err != nil {
		return err
	}
	flag := 0
	if w.how.Append {
		flag = os.O_APPEND
	}
	f, err := w.sys.reopen(w.name, flag)
	if err != nil {
		return err
	}
	defer f.Close()
	if w.how.Mode != 0 && w.how.Mode != w.old.Mode() {
		if err := f.Chmod(w.how.Mode); err != nil {
			return err
		}
	}
	var end int64
	if w.how.Append {
		if end, err = f.Seek(0, io.SeekEnd); err != nil {
			return err
		}
	} else {
		err = f.Truncate(0) // it may take effect though its answer is lost
	}
	if err == nil {
		err = w.sys.read(w.tempName, staged.Size(), filesys.Range{}, f)
	}
	if err == nil && w.mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		_ = f.Chmod(w.mode()) // a write clears them, and only the owner may set them
	}
	if err == nil && !w.how.Append {
		_ = f.Sync() // the files of /proc refuse, and Close reports a failed write
	}
	if err := cmp.Or(err, f.Close()); err != nil {
		if w.how.Append && w.cutBack(end) == nil {
			return err
		}
		return &filesys.StagedError{Staged: w.tempName, Append: w.how.Append, Cause: err}
	}
	_ = w.sys.setTime(w.name, w.how) // only the owner may, and the content is in
	return nil
}

func (w *write) cutBack(size int64) error {
	f, err := w.sys.reopen(w.name, 0)
	if err != nil {
		return err
	}
	return cmp.Or(f.Truncate(size), f.Close())
}
