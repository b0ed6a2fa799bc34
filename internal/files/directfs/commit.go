package directfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

// commit puts the staged content in the file's place, by the first of three ways
// that loses nothing: a rename, a refill, or a copy into the old file.
func (w *write) commit(ctx context.Context) error {
	if err := w.restat(); err != nil {
		return err
	}
	canReplace, err := w.copyMetadata(ctx)
	if err == nil && w.old != nil && !w.how.Append {
		err = w.temp.Sync() // or a power cut could take old and new at once
	}
	if err := cmp.Or(err, w.temp.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := w.unchanged(); err != nil {
		return err
	}
	// From here on, giving up would leave more to mend than going on.
	ctx = context.WithoutCancel(ctx)
	switch {
	case !canReplace:
	case w.old != nil && w.mayHideACL():
		if !w.sys.canGrow(w.name, w.old.Size(), w.length) {
			return filesys.ErrNoSpace // found out midway, it would leave the staged file in the old one's place
		}
		original := w.tempName + staging.Original
		w.toRemove = append(w.toRemove, original)
		if err := w.sys.Link(w.name, original); err == nil {
			return w.refill(ctx, original)
		} else if errors.Is(err, filesys.ErrNoSpace) {
			return err
		}
	default:
		// A mount point refuses the rename.
		if err := w.rename(); err == nil || w.old == nil {
			return err
		}
	}
	return w.copyIn(ctx)
}

// restat sees what another write may have made of the file meanwhile.
func (w *write) restat() error {
	if w.old == nil {
		return nil
	}
	now, err := w.sys.Lstat(w.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !now.Mode().IsRegular() {
		return filesys.ErrChanged
	}
	if err == nil {
		w.old = now
	}
	return err
}

// copyMetadata gives the staged file the final one's owner and mode, and reports
// whether it can then take that one's place.
func (w *write) copyMetadata(ctx context.Context) (canReplace bool, _ error) {
	mode := w.mode()
	switch {
	case w.old == nil && mode == 0:
		return true, nil
	case w.old == nil:
		return true, w.temp.Chmod(mode)
	case w.apart || w.how.Append:
		return false, nil
	case w.mayHideACL():
		// Without the list, its mask would be the group's own rights.
		mode = mode&^0o070 | mode&(mode<<3)&0o070 | 0o400
	}
	uid, gid, sole := w.sys.owner(ctx, w.name, w.old)
	return sole && !w.sys.hasACL(w.name) && !w.sys.hasACL(w.tempName) &&
		(uid < 0 || w.temp.Chown(uid, gid) == nil) && w.temp.Chmod(mode) == nil, nil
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

func (w *write) rename() error {
	err := w.sys.setTime(w.tempName, w.how)
	if err == nil {
		err = w.sys.Rename(w.tempName, w.name)
	}
	if err == nil {
		w.toRemove = nil
	}
	return err
}

// refill keeps the old file, with all that cannot be seen of it, and yet its
// name never leads to a part of the content. The staged file takes the name
// while the old one, under its second name, gets the same content.
func (w *write) refill(ctx context.Context, original string) error {
	old, err := w.sys.reopen(original, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	if err = w.rename(); err != nil && w.sys.Remove(w.tempName) == nil {
		return err // so the rename has not happened, and now cannot
	}
	w.toRemove = slices.DeleteFunc(w.toRemove, func(name string) bool { return name == original })
	if err == nil {
		_, err = w.copyContent(ctx, w.name, original, old)
	}
	if err == nil {
		err = w.sys.Rename(original, w.name)
	}
	if err != nil {
		return &filesys.StagedError{Staged: original, Holds: filesys.OldRights, Mode: w.mode(), Cause: err}
	}
	return nil
}

// copyIn puts the staged content into the old file. Should this process be
// killed meanwhile, the staged file's name tells that it is complete.
func (w *write) copyIn(ctx context.Context) error {
	flag := 0
	if w.how.Append {
		flag = os.O_APPEND
	}
	old, err := w.sys.reopen(w.name, flag)
	if err != nil {
		return err
	}
	defer old.Close()
	whole := w.tempName + staging.Whole
	w.toRemove = append(w.toRemove, whole)
	if err := w.sys.Rename(w.tempName, whole); err != nil {
		return err
	}
	w.toRemove = w.toRemove[1:]
	torn, err := w.copyContent(ctx, whole, w.name, old)
	if !torn {
		return err
	}
	w.toRemove = w.toRemove[:len(w.toRemove)-1]
	staged := &filesys.StagedError{Staged: whole, Cause: err}
	if w.how.Append {
		staged.Holds = filesys.Addition
	}
	return staged
}

// copyContent writes the content of from into the old file f, which has the name to, and closes it.
func (w *write) copyContent(ctx context.Context, from, to string, f file) (torn bool, err error) {
	if w.how.Mode != 0 && w.how.Mode != w.old.Mode() {
		if err := f.Chmod(w.how.Mode); err != nil {
			return false, err
		}
	}
	var end int64
	if w.how.Append {
		if end, err = f.Seek(0, io.SeekEnd); err != nil {
			return false, err
		}
	} else {
		err = f.Truncate(0) // it may take effect though its answer is lost
	}
	if err == nil && !w.sys.copyWithin(w.op, from, to, end, w.length) {
		err = w.readStaged(from, w.op.Meter(ctx, f))
	}
	if err == nil && w.mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		_ = f.Chmod(w.mode()) // a write clears them, and only the owner may set them
	}
	if err == nil && !w.how.Append {
		_ = f.Sync() // the files of /proc refuse, and Close reports a failed write
	}
	if err := cmp.Or(err, f.Close()); err != nil {
		return !w.how.Append || w.cutBack(end) != nil, err
	}
	_ = w.sys.setTime(to, w.how) // only the owner may, and the content is in
	return false, nil
}

// readStaged fails if name no longer holds as much as was staged, or holds more.
func (w *write) readStaged(name string, dst *filesys.Meter) error {
	err := w.sys.read(name, w.length, filesys.Range{Length: w.length + 1}, dst)
	if err == nil && dst.Bytes != w.length {
		return filesys.ErrChanged
	}
	return err
}

func (w *write) cutBack(size int64) error {
	f, err := w.sys.reopen(w.name, 0)
	if err != nil {
		return err
	}
	return cmp.Or(f.Truncate(size), f.Close())
}
