package hostfs

import (
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// Failures of [Files], beside those of a link, for [errors.Is].
const (
	ErrNotFound         = fault.NotFound         // [io/fs.ErrNotExist] is found too
	ErrPermissionDenied = fault.PermissionDenied // [io/fs.ErrPermission] is found too
	ErrNoSpace          = fault.NoSpace
	ErrTooLarge         = fault.TooLarge
	ErrChanged          = filesys.Changed      // the file changed during Edit
	ErrOutsideScratch   = fault.OutsideScratch // a name leads out of CopyOptions.Root, or out of a copied folder
)
