package gitrepo

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/retry"
	"github.com/snug-k8s/snug/internal/secret"
)

// A server is a remote behind HTTP or SSH. It drives go-git's sessions itself:
// go-git's Push cannot require that a branch is absent, and walks history that
// a shallow fetch lacks.
type server struct {
	endpoint  *transport.Endpoint
	transport transport.Transport
	auth      transport.AuthMethod
	secrets   []string
	depth     int // of a fetch; 0 is all history

	mu    *sync.Mutex
	store *storage
}

// fetchDepth reaches a branch's parent, which shows what the branch changes.
const fetchDepth = 2

// answerTimeout lets a server check a push, yet ends a run whose server hangs.
const answerTimeout = 2 * time.Minute

// retryWait outlasts a server's passing fault.
const retryWait = 10 * time.Second

func newServer(remote Remote, credentials Credentials) (*server, error) {
	endpoint := *remote.endpoint
	s := &server{endpoint: &endpoint, depth: fetchDepth, secrets: []string{credentials.Token, endpoint.Password}}
	if endpoint.Protocol == "ssh" {
		var err error
		s.transport = gitssh.DefaultClient
		s.auth, err = sshAuth(cmp.Or(endpoint.User, "git"), credentials.SSHKeyFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", remote, err)
		}
		return s, nil
	}
	login := &githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}
	if credentials.Token != "" {
		login = &githttp.BasicAuth{Username: credentials.User, Password: credentials.Token}
	}
	if login.Username != "" || credentials.Token != "" {
		s.auth = login
		// A server's text is shown, and may repeat the Authorization header.
		s.secrets = append(s.secrets, base64.StdEncoding.EncodeToString([]byte(login.Username+":"+login.Password)))
	}
	endpoint.User, endpoint.Password = "", "" // go-git's errors quote the URL
	s.transport = githttp.NewClient(&http.Client{Transport: &retry.Transport{MaxWait: retryWait, Next: secret.Transport(&http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		DisableKeepAlives:     true, // a run makes few requests, and must leave nothing open
	})}})
	return s, nil
}

func (s *server) fetch(ctx context.Context, choose func(references) ([]Hash, error)) (err error) {
	defer func() { err = s.explain(err) }()
	session, err := s.transport.NewUploadPackSession(s.endpoint, s.auth)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()
	advertised, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return err
	}
	request := packp.NewUploadPackRequestFromCapabilities(advertised.Capabilities)
	request.Wants, err = choose(advertisedReferences(advertised))
	if err != nil {
		return err
	}
	for _, c := range []capability.Capability{capability.Shallow, capability.NoProgress} {
		if advertised.Capabilities.Supports(c) {
			if err := request.Capabilities.Set(c); err != nil {
				return err
			}
		}
	}
	if request.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(s.depth)
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	s.mu.Lock()
	defer s.mu.Unlock()
	return packfile.UpdateObjectStorage(s.store, demultiplex(request.Capabilities, response))
}

func advertisedReferences(advertised *packp.AdvRefs) references {
	refs := references{branches: map[string]Hash{}, offered: map[Hash]bool{}}
	refs.anyCommit = advertised.Capabilities.Supports(capability.AllowReachableSHA1InWant)
	for name, hash := range advertised.References {
		refs.offered[hash] = true
		if branch := branchName(plumbing.ReferenceName(name)); branch != "" {
			refs.branches[branch] = hash
		}
	}
	// This fails if HEAD leads nowhere, which matters only when no base is named.
	if all, err := advertised.AllReferences(); err == nil && all[plumbing.HEAD] != nil {
		refs.defaultBranch = branchName(all[plumbing.HEAD].Target())
	}
	return refs
}

func demultiplex(agreed *capability.List, r io.Reader) io.Reader {
	switch {
	case agreed.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, r)
	case agreed.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, r)
	}
	return r
}

// explain adds the remedy to a transport's error, and takes secrets out of it.
func (s *server) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return errEmpty
	}
	said := s.redact(err.Error())
	text := failure.Quote(said)
	if remedy, scope := failure.Known(said); scope != 0 {
		return failure.Mark(scope, errors.New(text+": "+remedy))
	}
	scope := failure.Run
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired):
		text = "the token is missing or was refused: set SNUG_TOKEN, or the forge's GITHUB_TOKEN or GITLAB_TOKEN, " +
			"to one that is valid for this repository"
	case errors.Is(err, transport.ErrAuthorizationFailed):
		text = "the token may not do this (" + text + "): " +
			"give it write access to the repository's contents (in a workflow, contents: write)"
		scope = failure.Refused
	case errors.Is(err, transport.ErrRepositoryNotFound):
		text = "no such repository: check the address, and that the token or key may see it"
	case errors.As(cause(err), new(retry.LimitError)):
	case errors.As(cause(err), new(*net.OpError)):
		text += ": check the address, and that the server can be reached from here"
	case strings.Contains(text, "knownhosts"), strings.Contains(text, "known_hosts"):
		text += ": put the server's key in ~/.ssh/known_hosts, or in the file that SSH_KNOWN_HOSTS names"
	case strings.Contains(text, "unable to authenticate"):
		text += ": set SNUG_SSH_KEY_FILE to a key that may write to the repository"
	default:
		scope = failure.One
	}
	return failure.Mark(scope, errors.New(text))
}

// cause opens the error in which go-git puts a failed POST, and which does not unwrap.
func cause(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		return unexpected.Err
	}
	return err
}

func (s *server) redact(text string) string { return secret.New(s.secrets...).Hide(text) }
