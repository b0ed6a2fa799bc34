// Package proof holds no code. Its tests hold whole runs to hostlink's promises:
// no leak, a clear error from a bad server, flat use of resources, and a true
// receipt after a fault. They read /proc, and so run on Linux alone.
package proof
