package gitrepo

import (
	"context"
	"errors"
)

// CheckPush begins a push to a remote that is not local, and leaves before it
// sends anything. A server checks the right to write at that first step.
func CheckPush(ctx context.Context, remote Remote, credentials Credentials) error {
	s, err := newServer(remote, credentials)
	if err != nil {
		return err
	}
	session, err := s.transport.NewReceivePackSession(s.endpoint, s.auth)
	if err == nil {
		defer func() { _ = session.Close() }()
		_, err = session.AdvertisedReferencesContext(ctx)
	}
	if err = s.explain(err); errors.Is(err, errEmpty) {
		return nil
	}
	return err
}
