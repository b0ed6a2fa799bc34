// Package floors has no code. Its tests hold the module to its architecture:
// which package may import which, and that each public one has an Example.
package floors
