package hostfs

import (
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Failures of [Files], beside those of a link, for [errors.Is].
const (
	ErrNotFound         = fault.NotFound         // [io/fs.ErrNotExist] is found too
	ErrPermissionDenied = fault.PermissionDenied // [io/fs.ErrPermission] is found too
	ErrNoSpace          = fault.NoSpace
	ErrTooLarge         = fault.TooLarge
	ErrChanged          = fault.FileChanged    // the file changed during Edit, or lacks WriteOptions.IfSum
	ErrOutsideScratch   = fault.OutsideScratch // a name leads out of CopyOptions.Root, or out of a copied folder
)

// ErrKeepExisting is for the Close of a [CopyOptions] filter to return. The file is
// then written only if it is new, and is otherwise named in [Copied] as skipped.
var ErrKeepExisting = errors.New("an existing file is to be kept")
