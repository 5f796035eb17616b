package forge

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"
)

// MaxWait is how long a [Host] waits in all, for rate limits and retries. It
// covers two secondary limits in a row, and lets a scheduled run end before the next.
const MaxWait = 5 * time.Minute

const (
	requestTimeout = time.Minute            // GitHub itself gives up after ten seconds
	maxAttempts    = 4                      // a fault that outlasts these is an outage
	firstRetry     = 500 * time.Millisecond // then doubled
	firstLimitWait = time.Minute            // what GitHub asks for when it names no time; then doubled
	longestRefusal = 1 << 16                // an error's body is a few hundred bytes
)

// A retrier waits out rate limits, and repeats reads that fail with a 5xx.
// Writes are not repeated then, because the first may have been carried out.
type retrier struct {
	next    http.RoundTripper
	waiting func(time.Duration, string)
	sleep   func(context.Context, time.Duration) error
	waited  time.Duration
}

func newRetrier(o Options) *retrier {
	next := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: requestTimeout, ResponseHeaderTimeout: requestTimeout, IdleConnTimeout: requestTimeout,
	}
	return &retrier{next: next, waiting: o.Waiting, sleep: sleep}
}

func newHTTPClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: MaxWait + requestTimeout, CheckRedirect: checkRedirect}
}

// checkRedirect keeps the token, which is added to every request, on one host.
func checkRedirect(next *http.Request, via []*http.Request) error {
	const most = 5 // a renamed repository takes one
	if first := via[0]; next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method || len(via) > most {
		return fmt.Errorf("redirected to %s://%s, which snug does not follow", next.URL.Scheme, next.URL.Host)
	}
	return nil
}

// A limitError is a rate limit that was not waited out.
type limitError struct{ until time.Time }

func (e limitError) Error() string {
	return fmt.Sprintf("the forge is limiting the rate of requests for longer than snug waits (%.0f minutes in a run): run again after %s",
		MaxWait.Minutes(), e.until.UTC().Format(time.RFC3339))
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	for attempt := 0; ; attempt++ {
		response, err := r.next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		limited := isLimited(response)
		pause, why := pauseFor(response, limited, attempt)
		giveUp := attempt+1 == maxAttempts || pause > MaxWait-r.waited
		if !limited && (giveUp || response.StatusCode < http.StatusInternalServerError || !isRead(request)) {
			// With this header go-github would fail the next call unsent, and so not wait.
			response.Header.Del("X-RateLimit-Reset")
			return response, nil
		}
		_ = response.Body.Close() // nothing more is read from it
		if giveUp {
			return nil, limitError{time.Now().Add(pause)}
		}
		if r.waited += pause; r.waiting != nil {
			r.waiting(pause, why)
		}
		if err := r.sleep(request.Context(), pause); err != nil {
			return nil, err
		}
		if request, err = rewind(request); err != nil {
			return nil, err
		}
	}
}

// isRead counts GraphQL, to which snug sends only queries, and the issue of a
// token, which is harmless to repeat.
func isRead(request *http.Request) bool {
	last := path.Base(request.URL.Path)
	return request.Method == http.MethodGet || last == "graphql" || last == "access_tokens"
}

func isLimited(response *http.Response) bool {
	if response.StatusCode != http.StatusForbidden {
		return response.StatusCode == http.StatusTooManyRequests
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestRefusal)) // the status stands, whatever was read
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" ||
		bytes.Contains(body, []byte("secondary rate limit")) || bytes.Contains(body, []byte("secondary-rate-limits"))
}

// pauseFor follows the order in GitHub's documentation.
func pauseFor(response *http.Response, limited bool, attempt int) (pause time.Duration, why string) {
	pause, why = firstRetry<<attempt, "the forge answered "+strconv.Itoa(response.StatusCode)
	if limited {
		pause, why = firstLimitWait<<attempt, "the forge is limiting the rate of requests"
	}
	header := response.Header
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, why
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && limited && header.Get("X-RateLimit-Remaining") == "0" {
		now, err := http.ParseTime(header.Get("Date")) // the server's clock, as ours may be off
		if err != nil {
			now = time.Now()
		}
		return max(time.Unix(reset+1, 0).Sub(now), time.Second), why // the reset is rounded down
	}
	return pause, why
}

func rewind(request *http.Request) (again *http.Request, err error) {
	again = request.Clone(request.Context())
	if request.GetBody != nil {
		again.Body, err = request.GetBody()
	}
	return again, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
