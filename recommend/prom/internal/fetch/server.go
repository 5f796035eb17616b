package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/internal/secret"
)

const (
	// requestTimeout is past Prometheus' own two minutes, so its error comes first.
	requestTimeout = 3 * time.Minute
	// Four retries, doubling from a quarter second, outlast a full queue but not an outage.
	retries      = 4
	firstBackOff = 250 * time.Millisecond
	// longestWait covers rate limits that count by the minute. A server that asks for more has refused.
	longestWait = time.Minute
)

// A Server sends requests, and words their failures without secrets.
type Server struct {
	base   *url.URL
	client *http.Client
	// Matchers are the labels that the user wants every series to have.
	Matchers []Matcher
	// spelling is for instant queries. Each source has its own.
	spelling *spelling
	// takesExtras and refusesExtras are what its answers have shown about [wholeRawData].
	takesExtras, refusesExtras atomic.Bool
}

// NewServer checks an address and the matchers. It sends no request.
func NewServer(address string, transport http.RoundTripper, required map[string]string) (*Server, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	// The address is not repeated: where it does not parse, its password cannot be found.
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" ||
		strings.Contains(base.Path+base.RawQuery+base.Fragment, "@") {
		return nil, errors.New("the Prometheus URL is not valid: write it like http://prometheus:9090")
	}
	var matchers []Matcher
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if !model.LegacyValidation.IsValidLabelName(name) {
			return nil, fmt.Errorf("prometheus.matchers: %q is not a label name: write it like {cluster: prod}", name)
		}
		matchers = append(matchers, Equal(name, required[name]))
	}
	return &Server{base: base, Matchers: matchers, spelling: newSpelling(nil), client: newClient(secret.Transport(transport))}, nil
}

func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A redirect would carry the credentials elsewhere, and mostly leads to a login page.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// String leaves out the parts of the URL that can hold a secret.
func (s *Server) String() string {
	return "Prometheus at " + (&url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: s.base.Path}).String()
}

// send posts a body to a path of the API, or gets the path if there is none.
// It waits and tries again while the server says that it is busy.
func (s *Server) send(ctx context.Context, path string, header http.Header, body []byte) (*http.Response, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	for attempt := 0; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, method, s.base.JoinPath(path).String(), bytes.NewReader(body))
		if err != nil {
			return nil, unreachable(ctx, err)
		}
		request.Header = header.Clone()
		// Compressing costs the server several times what the query does.
		request.Header.Set("Accept-Encoding", cmp.Or(header.Get("Accept-Encoding"), "identity"))
		resp, err := s.client.Do(request)
		if err != nil {
			return nil, unreachable(ctx, err)
		}
		wait := backOff(attempt, resp.Header.Get("Retry-After"), time.Now())
		if attempt == retries || !busy(resp.StatusCode) || wait > longestWait || timedOut(resp) {
			return resp, nil
		}
		_ = resp.Body.Close()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

func busy(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// backOff doubles with each attempt, unless Retry-After asks for longer. It
// varies, so that requests which were refused together do not return together.
func backOff(attempt int, retryAfter string, now time.Time) time.Duration {
	wait := firstBackOff << attempt
	wait += rand.N(wait / 2)
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
		return max(wait, time.Duration(seconds)*time.Second)
	}
	if date, err := http.ParseTime(retryAfter); err == nil {
		return max(wait, date.Sub(now))
	}
	return wait
}

func unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w: name the server's authority in prometheus.tls_config.ca_file", err)
	}
	return fmt.Errorf("cannot reach it: %w: check --prometheus or prometheus.url, and that the server can be reached from here", err)
}

var errNotPrometheus = errors.New(
	"this is not Prometheus' API: give the URL up to but without /api/v1, with any prefix (Mimir has /prometheus)")

// statusError explains a status. It quotes no body, since proxies echo requests.
func statusError(status int) error {
	answer := fmt.Sprintf("it answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized:
		return errors.New(answer + ": give a valid token in SNUG_PROMETHEUS_TOKEN, " +
			"or set prometheus.authorization or prometheus.basic_auth (Mimir's tenant goes in prometheus.http_headers)")
	case status == http.StatusForbidden:
		return errors.New(answer + ": check that the token (SNUG_PROMETHEUS_TOKEN or prometheus.authorization) may query these namespaces")
	case status/100 == 3:
		return errors.New(answer + ": give the URL that it redirects to or, if that is a login page, a token in SNUG_PROMETHEUS_TOKEN")
	case status == http.StatusTooManyRequests || status/100 == 5:
		return errors.New(answer + ": try again later, and see the server's log")
	}
	return fmt.Errorf("%s: %w", answer, errNotPrometheus)
}
