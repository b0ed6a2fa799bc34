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
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// commit puts the staged content in the file's place: by a rename, by a refill if
// the file is to keep its inode, and else by a copy into the old file.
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
	// From here on, giving up would leave more to mend than going on.
	ctx = context.WithoutCancel(ctx)
	switch {
	case !canReplace:
	case w.old != nil && w.keepsInode():
		original := w.tempName + staging.Original
		w.toRemove = append(w.toRemove, original)
		if err := w.sys.Link(w.name, original); err == nil {
			return w.refill(ctx, original)
		} else if errors.Is(err, filesys.ErrNoSpace) {
			return err
		}
	default:
		if err := w.unchanged(); err != nil {
			return err
		}
		// A mount point refuses the rename.
		if err := w.rename(); err == nil || w.old == nil {
			return err
		}
	}
	return w.copyIn(ctx)
}

// restat sees what another write may have made of the file meanwhile.
func (w *write) restat() error {
	if w.old == nil && !w.how.Append {
		return nil
	}
	now, err := w.sys.Lstat(w.name)
	if w.old == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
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
	if uid, gid, given := parseOwner(w.how.Owner); given && w.old == nil {
		if err := w.temp.Chown(uid, gid); err != nil {
			return false, err
		}
	}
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

// unchanged comes last before the old file is touched.
func (w *write) unchanged() error { return expect(w.sys, w.name, w.old, w.how.IfSum) }

// expect fails unless name, last seen as info, is what a [filesys.Change.IfSum] asks for.
func expect(sys system, name string, info fs.FileInfo, wanted string) error {
	if wanted == "" {
		return nil
	}
	if wanted == hostfs.NoFile {
		if _, err := sys.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if info == nil || !info.Mode().IsRegular() {
		return filesys.ErrChanged
	}
	sum := sha256.New()
	if err := sys.read(name, info.Size(), filesys.Range{Length: filesys.MaxEdit + 1}, sum); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != wanted {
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
	defer w.sys.lock(ctx, w.tempName)()
	if err := w.unchanged(); err != nil {
		return err
	}
	if err = w.rename(); err != nil && w.sys.Remove(w.tempName) == nil {
		return err // so the rename has not happened, and now cannot
	}
	w.toRemove = slices.DeleteFunc(w.toRemove, func(name string) bool { return name == original })
	torn := err != nil
	if !torn {
		torn, err = w.copyContent(ctx, w.name, original, old)
	}
	if err == nil {
		err = w.copyAdded(original)
		torn = err != nil
	}
	if !torn {
		back := w.sys.Rename(original, w.name)
		if back == nil {
			return err
		}
		err = cmp.Or(err, back)
	}
	holds := filesys.OldFile
	if w.mayHideACL() {
		holds = filesys.OldRights
	}
	return &filesys.StagedError{Staged: original, Holds: holds, Mode: w.mode(), Cause: err}
}

// copyAdded gives the old file what a program has appended to the one that stands in for it.
func (w *write) copyAdded(original string) error {
	standIn, err := w.sys.Lstat(w.name)
	if err != nil || standIn.Size() <= w.length {
		return err
	}
	f, err := w.sys.reopen(original, 0)
	if err != nil {
		return err
	}
	if _, err = f.Seek(w.length, io.SeekStart); err == nil {
		err = w.sys.read(w.name, standIn.Size(), filesys.Range{Offset: w.length}, f)
	}
	return cmp.Or(err, f.Close())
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
	if err := w.unchanged(); err != nil {
		return err
	}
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
	if w.how.Append || w.old.Size() > 0 { // the files of /proc have no end to seek to
		if end, err = f.Seek(0, io.SeekEnd); err != nil {
			return false, err
		}
	}
	torn, err = w.growAndOverwrite(ctx, from, to, f, end)
	if err == nil && w.mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		_ = f.Chmod(w.mode()) // a write clears them, and only the owner may set them
	}
	if err == nil && !w.how.Append {
		_ = f.Sync() // the files of /proc refuse, and Close reports a failed write
	}
	if err := cmp.Or(err, f.Close()); err != nil {
		return torn || w.cutBack(to, end) != nil, err
	}
	_ = w.sys.setTime(to, w.how) // only the owner may, and the content is in
	return false, nil
}

// growAndOverwrite first writes what lies past the old file's end. Until the disk
// has taken that, no old byte is touched.
func (w *write) growAndOverwrite(ctx context.Context, from, to string, f file, end int64) (touched bool, err error) {
	var overlap int64
	if !w.how.Append {
		overlap = min(end, w.length)
	}
	past := filesys.Range{Offset: overlap, Length: w.length - overlap}
	if past.Length > 0 && !w.sys.copyWithin(w.op, from, to, past, end) {
		err = w.readStaged(from, past, w.op.Meter(ctx, f))
	}
	if err != nil || w.how.Append {
		return false, err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil { // which sends what is gathered
		return false, err
	}
	// The length is set first, so that what a program appends from then on stays.
	err = f.Truncate(w.length)
	if err == nil && overlap > 0 && !w.sys.copyWithin(w.op, from, to, filesys.Range{Length: w.length}, 0) {
		err = w.readStaged(from, filesys.Range{Length: overlap}, w.op.Meter(ctx, f))
	}
	return true, err
}

// readStaged fails if name no longer holds all of part.
func (w *write) readStaged(name string, part filesys.Range, dst *filesys.Meter) error {
	err := w.sys.read(name, w.length, part, dst)
	if err == nil && dst.Bytes != part.Length {
		return filesys.ErrChanged
	}
	return err
}

func (w *write) cutBack(name string, size int64) error {
	f, err := w.sys.reopen(name, 0)
	if err != nil {
		return err
	}
	return cmp.Or(f.Truncate(size), f.Close())
}
