package cosmos

import (
	"net"
	"net/netip"
	"strings"

	"github.com/sprocketdb/sprocket/internal/auth"
	"github.com/sprocketdb/sprocket/internal/fault"
)

func (r *request) authenticate() error {
	if r.door.LocalOnly && !isLocal(r.Host) {
		return fault.Forbidden("This server has the emulator's published key, so it answers only to localhost, and not to %s. "+
			"Start it with --key, or with --allow-default-key.", fault.Quote(r.Host))
	}
	credential, err := auth.ParseCredential(r.header("Authorization"))
	if err == nil {
		_, err = auth.Verify(credential, r.door.Keys, r.door.Now(), r.link.Subjects(r.Method, r.header("X-Ms-Date"), r.header("Date"))...)
	}
	if err != nil && len(r.link.Segments) == 1 && r.link.Segments[0] == "addresses" {
		return auth.Unauthorized(gatewayOnly) // such a request is signed for the resource that it asks about
	}
	return err
}

// isLocal reports whether a Host header names this machine, without asking DNS.
func isLocal(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.IsLoopback()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
