package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The files are named relative to the scratch folder, so nothing needs quoting.
const sshCommand = "ssh -F /dev/null -i identity -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes" +
	" -o PreferredAuthentications=publickey -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts" +
	" -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no -o CheckHostIP=no -o LogLevel=ERROR" +
	" -o ConnectTimeout=20 -o ServerAliveInterval=15 -o ServerAliveCountMax=4"

// connection is the way of one command to the remote.
type connection struct {
	// env and config are added to the command's.
	env, config []string
	// proxy or relay is set, or neither.
	proxy *url.URL
	relay *relay
	undo  []func()
}

func (c *connection) close() {
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
}

// redact hides the proxy's password in what git says.
func (c *connection) redact(text string) string {
	if c.proxy == nil {
		return text
	}
	if password, _ := c.proxy.User.Password(); password != "" {
		return strings.NewReplacer(c.proxy.User.String(), "***", password, "***").Replace(text)
	}
	return text
}

// connect gives cmd a route, the files of the credentials and a guard. The caller
// closes the connection, on failure too.
func (r *Repo) connect(ctx context.Context, cmd *exec.Cmd, c *connection) error {
	c.env = []string{"GIT_ALLOW_PROTOCOL=" + r.remote.scheme}
	// Git would send the header on to wherever a redirect leads, so the probe
	// follows redirects instead.
	c.config = []string{"remote.origin.url=" + r.location(), "http.followRedirects=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"}
	if header := r.credentials.Load().authorization(r.remote.user); header != "" {
		c.config = append(c.config, "http.extraHeader=Authorization: "+header)
	}
	var err error
	switch r.remote.scheme {
	case "ssh":
		err = r.routeSSH(ctx, c)
	case "http", "https":
		err = r.routeHTTP(ctx, c)
	}
	if err == nil {
		err = r.provide(cmd, c)
	}
	if err != nil {
		return err
	}
	dismiss, err := guard(cmd)
	if err == nil {
		c.undo = append(c.undo, dismiss)
	}
	return err
}

// routeHTTP decides for git, which gets no proxy variable, so NO_PROXY has one reading.
func (r *Repo) routeHTTP(ctx context.Context, c *connection) (err error) {
	if c.proxy, err = r.engine.options.Outbound.Proxy(ctx, &url.URL{Scheme: r.remote.scheme, Host: r.remote.address()}); err != nil {
		return r.unreachable(err)
	}
	if proxy := c.proxy; proxy != nil {
		if proxy.Scheme == "socks5" {
			proxy.Scheme = "socks5h" // As for Go, the proxy resolves the name.
		}
		c.config = append(c.config, "http.proxy="+proxy.String(), "http.proxyAuthMethod=basic")
		return nil
	}
	if err = r.pin(ctx, c); c.relay != nil {
		c.config = append(c.config, "http.proxy=socks4a://"+c.relay.listener.Addr().String())
	}
	return err
}

func (r *Repo) routeSSH(ctx context.Context, c *connection) error {
	command := sshCommand
	err := r.pin(ctx, c)
	if c.relay != nil {
		// Of two values ssh takes the first, so this port wins over the one that git adds.
		// The host has been checked to hold no quote.
		command += fmt.Sprintf(" -o HostName=127.0.0.1 -p %d -o 'HostKeyAlias=%s'",
			c.relay.listener.Addr().(*net.TCPAddr).Port, knownhosts.Normalize(r.knownAs()))
	}
	c.env = append(c.env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+command)
	return err
}

// knownAs returns the HOST:PORT under which known_hosts has the server's key. ssh takes an
// entry with no port where it has none for the port, but not once it is given an alias.
func (r *Repo) knownAs() string {
	address, portless := r.remote.address(), remote{scheme: "ssh", host: r.remote.host}.address()
	if address == portless {
		return address
	}
	verify, unreadable := r.knownHosts()
	own, err := ssh.ParsePrivateKey([]byte(r.credentials.Load().secrets().identity))
	if unreadable != nil || err != nil {
		return address
	}
	// Offering a key that is not the host's makes verify list those that are.
	known := func(address string) bool {
		mismatch, ok := errors.AsType[*knownhosts.KeyError](verify(address, &net.TCPAddr{}, own.PublicKey()))
		return ok && len(mismatch.Want) > 0
	}
	if !known(address) && known(portless) {
		return portless
	}
	return address
}

// pin starts a relay, unless the URL itself gives git the address.
func (r *Repo) pin(ctx context.Context, c *connection) (err error) {
	policy := r.engine.options.Outbound
	if address, err := netip.ParseAddrPort(r.remote.address()); err == nil {
		if err := policy.CheckTarget(ctx, address); err != nil {
			return r.unreachable(err)
		}
		return nil
	}
	c.relay, err = startRelay(ctx, r.remote.scheme != "ssh", func(ctx context.Context) (net.Conn, error) { return policy.Dial(ctx, r.remote.address()) })
	if err == nil {
		c.undo = append(c.undo, c.relay.close)
	}
	return err
}

// provide runs cmd in a folder with the keys and the authorities, if it needs any.
func (r *Repo) provide(cmd *exec.Cmd, c *connection) error {
	s, files := r.credentials.Load().secrets(), map[string]string{}
	if r.remote.scheme == "ssh" {
		files["identity"], files["known_hosts"] = s.identity, s.knownHosts
	}
	if trusted := r.trusted(); trusted != "" {
		// Without a folder of its own, curl would also trust the one that it was built with.
		files["ca.crt"] = trusted
		c.config = append(c.config, "http.sslCAInfo=ca.crt", "http.sslCAPath=none")
	}
	if c.proxy != nil && c.proxy.Scheme == "https" {
		if bundle, own := r.engine.authorities(); own {
			files["proxy.crt"] = string(bundle)
			c.config = append(c.config, "http.proxySSLCAInfo=proxy.crt")
		}
	}
	if len(files) == 0 {
		return nil
	}
	dir, err := r.scratch(files)
	if err != nil {
		return err
	}
	cmd.Dir, c.undo = dir, append(c.undo, func() { _ = os.RemoveAll(dir) }) // Close and NewEngine sweep what stays.
	return os.Mkdir(filepath.Join(dir, "none"), 0o700)
}

// trusted returns the authorities for an HTTPS remote, or "" where they are just the system's.
// Whether git heeds SSL_CERT_FILE and SSL_CERT_DIR depends on how it was built.
func (r *Repo) trusted() string {
	if r.remote.scheme != "https" {
		return ""
	}
	bundle, own := r.engine.authorities()
	if ca := r.credentials.Load().secrets().ca; own || ca != "" {
		return string(bundle) + ca + "\n"
	}
	return ""
}

// address returns the server's HOST:PORT.
func (r remote) address() string {
	return net.JoinHostPort(strings.ToLower(r.host), cmp.Or(r.port, map[string]string{"ssh": "22", "http": "80", "https": "443"}[r.scheme]))
}
