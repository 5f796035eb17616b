package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"google.golang.org/protobuf/encoding/protowire"
)

// storeAPI gets compressed chunks from the gRPC port of a Thanos querier, as another querier would.
// Each replica's series come by themselves, so no gap in one is papered over.
type storeAPI struct{ address string }

// storeClient has no login, so all readers share it, and with it one connection to each querier.
var storeClient = sync.OnceValue(func() *http.Client {
	// As in Go's default transport.
	const dialTimeout, idleTimeout = 30 * time.Second, 90 * time.Second
	transport := &http.Transport{
		Protocols: new(http.Protocols), DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, IdleConnTimeout: idleTimeout,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return newClient(transport)
})

// NewStoreAPI checks the host and port of a querier. It sends no request.
// Thanos has no login there, so the server's own credentials are not sent.
func NewStoreAPI(address string) (Source, error) {
	// The address is not repeated, since a mistaken one may hold a password.
	u, err := url.Parse("http://" + address)
	if err != nil || u.Host != address || u.Hostname() == "" || u.Port() == "" {
		return nil, errors.New("prometheus.store_api is not a host and a port: write it like thanos-query:10901")
	}
	return storeAPI{address}, nil
}

// MaxText is as for remote read, by which a sidecar asks its Prometheus.
func (storeAPI) MaxText() int { return remoteRead{}.MaxText() }

// Partial is always empty: an answer that is not whole fails.
func (storeAPI) Partial() string { return "" }

func (a storeAPI) read(ctx context.Context, selectors []Selector, visit Visitor) error {
	answer := seriesAnswer{chunkedSeries: newChunkedSeries(thanosChunk, visit), in: bufio.NewReaderSize(nil, readBuffer)}
	defer answer.release()
	for _, b := range bundles(selectors) {
		resp, err := a.call(ctx, b)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		answer.asked = b
		err = answer.decode(resp)
		_ = resp.Body.Close()
		if err != nil {
			return brokeOff(ctx, err)
		}
	}
	return nil
}

// The numbers of fields in Thanos' pkg/store/storepb.
const (
	requestMinTime, requestMaxTime, requestMatchers = 1, 2, 3
	requestNoPartial, requestStrategy               = 6, 7
	responseSeries, responseWarning, responseHints  = 1, 2, 3
	chunkRaw, rawEncoding, rawData                  = 3, 1, 2
)

// A gRPC message follows a byte that says whether it is compressed, and its length in four.
const messageHeader = 5

// call asks for raw samples, which is the default, and for no partial answer. The caller closes the body.
func (a storeAPI) call(ctx context.Context, b bundle) (*http.Response, error) {
	const abort = 1
	body := make([]byte, messageHeader)
	numbers := map[protowire.Number]int64{requestMinTime: b[0].From, requestMaxTime: b[0].To, requestNoPartial: 1, requestStrategy: abort}
	for field, v := range numbers {
		body = protowire.AppendVarint(protowire.AppendTag(body, field, protowire.VarintType), uint64(v))
	}
	for _, m := range b.labelMatchers() { // Thanos encodes a matcher as Prometheus does.
		encoded, err := m.Marshal()
		if err != nil {
			return nil, err
		}
		body = protowire.AppendBytes(protowire.AppendTag(body, requestMatchers, protowire.BytesType), encoded)
	}
	binary.BigEndian.PutUint32(body[1:], uint32(len(body)-messageHeader))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.address+"/thanos.Store/Series", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	const remedy = "set prometheus.store_api to the querier's gRPC port, which must not ask for TLS, or remove it"
	resp, err := storeClient().Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Thanos' Store API: %w: %s", cmp.Or(errors.Unwrap(err), err), remedy)
	}
	const unimplemented = "12"
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Grpc-Status") == unimplemented {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("%s is not Thanos' Store API: %s", a.address, remedy)
	}
	return resp, nil
}

// A seriesAnswer decodes the answer to one bundle at a time.
type seriesAnswer struct {
	*chunkedSeries
	in    *bufio.Reader
	asked bundle
}

// decode fails unless the answer ends with gRPC's status for success.
func (a *seriesAnswer) decode(resp *http.Response) error {
	a.in.Reset(resp.Body)
	for {
		var header [messageHeader]byte
		_, err := io.ReadFull(a.in, header[:])
		if errors.Is(err, io.EOF) {
			break
		}
		length := int(binary.BigEndian.Uint32(header[1:]))
		if err != nil || header[0] != 0 || length < 0 || length > maxFrame {
			return cmp.Or(err, errBadMessage)
		}
		a.message = slices.Grow(a.message[:0], length)[:length]
		if _, err := io.ReadFull(a.in, a.message); err != nil {
			return err
		}
		if err := eachField(a.message, a.addField); err != nil {
			return err
		}
	}
	if status := cmp.Or(resp.Trailer.Get("Grpc-Status"), resp.Header.Get("Grpc-Status")); status != "0" {
		return fmt.Errorf("its gRPC status is %.8q", status)
	}
	a.flush()
	return nil
}

func (a *seriesAnswer) addField(field protowire.Number, data []byte) error {
	switch field {
	case responseSeries:
		return a.addSeries(a.asked, data)
	case responseWarning:
		return errors.New("a store failed")
	case responseHints:
		return nil
	}
	return errBadMessage
}

// thanosChunk returns the raw samples of a chunk. A downsampled one has none, and so does not decode.
func thanosChunk(message []byte) (chunkenc.Encoding, []byte, error) {
	_, raw, err := pick(message, 0, chunkRaw)
	if err != nil {
		return 0, nil, err
	}
	encoding, data, err := pick(raw, rawEncoding, rawData)
	return chunkenc.EncXOR + chunkenc.Encoding(encoding), data, err // Thanos lists the encodings in Prometheus' order, from 0.
}
