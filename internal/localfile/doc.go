// Package localfile handles the small files of this computer: it reads those that
// people write by hand, and replaces hostlink's own whole or not at all.
package localfile
