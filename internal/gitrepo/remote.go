package gitrepo

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// A Remote is the address of a repository. It prints without credentials.
type Remote struct {
	address  string
	endpoint *transport.Endpoint
}

// ParseRemote reads an HTTP(S) or SSH URL, an scp-style address or a path.
func ParseRemote(address string) (Remote, error) {
	// The parser's own message would quote the address, password included.
	bad := errors.New("the repository's address is not usable: write it like https://github.com/owner/name or git@github.com:owner/name")
	endpoint, err := transport.NewEndpoint(address)
	if err != nil || address == "" {
		return Remote{}, bad
	}
	switch endpoint.Protocol {
	case "file":
	case "http", "https", "ssh":
		if endpoint.Host == "" || strings.ContainsAny(endpoint.Path, "?#@") {
			return Remote{}, bad
		}
		endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	default:
		return Remote{}, bad
	}
	return Remote{address, endpoint}, nil
}

// Address returns what was parsed. It may hold a password, so it is not for output.
func (r Remote) Address() string { return r.address }

// AddressWith returns the address of an HTTP remote with a token in it, or else [Remote.Address].
func (r Remote) AddressWith(c Credentials) string {
	if c.Token == "" || r.IsLocal() || r.IsSSH() {
		return r.address
	}
	endpoint := *r.endpoint
	endpoint.User, endpoint.Password = c.User, c.Token
	return endpoint.String()
}

// IsLocal reports whether the remote is a directory on this machine.
func (r Remote) IsLocal() bool { return r.endpoint.Protocol == "file" }

func (r Remote) String() string {
	if r.IsLocal() {
		return r.endpoint.Path
	}
	public := *r.endpoint
	public.User, public.Password = "", ""
	return public.String()
}

// IsSSH reports whether the remote is reached over SSH.
func (r Remote) IsSSH() bool { return r.endpoint.Protocol == "ssh" }

// Web returns the scheme and host of the remote's web server, which is "" for
// a directory, and its path without ".git" or outer slashes.
func (r Remote) Web() (server, path string) {
	path = strings.Trim(strings.TrimSuffix(r.endpoint.Path, ".git"), "/")
	host := r.endpoint.Host
	switch {
	case r.IsLocal():
		return "", path
	case r.IsSSH():
		return "https://" + host, path
	case r.endpoint.Port != 0:
		host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(r.endpoint.Port))
	}
	return r.endpoint.Protocol + "://" + host, path
}

// Credentials open a remote.
type Credentials struct {
	// User and Token are for HTTP. Without a token, a user and password in the address are used.
	User, Token string
	// SSHKeyFile is a private key with no passphrase. Without it the SSH agent
	// is used or, if there is none, a key with a usual name in ~/.ssh.
	SSHKeyFile string
}

func sshAuth(user, keyFile string) (transport.AuthMethod, error) {
	if keyFile == "" {
		if agent, err := gitssh.NewSSHAgentAuth(user); err == nil {
			return agent, nil
		}
		keyFile = defaultKeyFile()
	}
	if keyFile == "" {
		return nil, errors.New("no SSH key: set SNUG_SSH_KEY_FILE, start an SSH agent, or give an HTTPS address with --repo")
	}
	key, err := gitssh.NewPublicKeysFromFile(user, keyFile, "")
	if err != nil {
		return nil, fmt.Errorf("SSH key %s: %w: use a private key with no passphrase, or an SSH agent", keyFile, err)
	}
	return key, nil
}

func defaultKeyFile() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if file := filepath.Join(home, ".ssh", name); exists(file) {
			return file
		}
	}
	return ""
}
