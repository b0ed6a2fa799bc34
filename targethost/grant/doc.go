// Package grant lets a server run one harmless, typed operation on the strength
// of a signature, and nothing else.
//
// Whoever holds the signing key fills in a [Grant] and calls [Grant.Sign]. On
// the server, [Gate.Run] checks every field against the [Authority] that root
// installed, makes sure that the grant was never used, and starts the fixed
// program that [Catalog] gives for the operation. No shell is involved.
//
// Root installs a gate's trust in two steps. [Gate.Bootstrap] names the signing
// key by its fingerprint, and for an hour lets the gate answer [Verify] grants
// only. [Gate.Apply] then takes the full authority, signed by that key.
//
// Signing works everywhere. The gate needs Unix, and the catalog's programs are
// those of Linux with coreutils, procps, iproute2 and systemd.
package grant
