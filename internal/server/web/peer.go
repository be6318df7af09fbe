package web

import (
	"net"
	"net/http"
	"net/netip"
	"strconv"

	"github.com/prometheus/procfs"
)

// established is the state of a connected socket. One that has been closed no longer shows its owner.
const established = 1

// heldBy ties a link's session to the user of this machine who has sent the request. Browsers send a
// host's cookies to all of its ports, so another user's server may have seen it. Only Linux tells who that is.
func heldBy(r *http.Request, session string) string {
	if session == "" {
		return ""
	}
	return peerUser(r) + ":" + session
}

// peerUser returns the ID of the user who owns the other end of a request's connection, or "".
func peerUser(r *http.Request) string {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	proc, procErr := procfs.NewDefaultFS()
	if local == nil || err != nil || procErr != nil {
		return ""
	}
	for _, table := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} { //nolint:staticcheck // Netlink pays only on a host with very many sockets.
		sockets, _ := table() // A machine may lack IPv6.
		for _, s := range sockets {
			if s.St == established && s.LocalPort == uint64(peer.Port()) && s.RemPort == uint64(local.Port) && s.LocalAddr.Equal(peer.Addr().AsSlice()) && s.RemAddr.Equal(local.IP) {
				return strconv.FormatUint(s.UID, 10)
			}
		}
	}
	return ""
}
