// Package wine holds the tests of the Windows client, which .ci/servers runs under Wine against the lab.
package wine
