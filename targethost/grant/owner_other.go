//go:build !unix

package grant

import "io/fs"

// ownedBy cannot tell here, so a gate trusts no file.
func ownedBy(fs.FileInfo, int) bool { return false }
