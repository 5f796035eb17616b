package fetch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func framed(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

// seriesMessage has samples of the value 1, in a field of a chunk.
func seriesMessage(t *testing.T, in protowire.Number, times ...int64) []byte {
	chunk := chunkenc.NewXORChunk()
	appender, err := chunk.Appender()
	expect.NoError(t, err)
	for _, at := range times {
		appender.Append(0, at, 1)
	}
	label := field(1, field(1, []byte("pod")), field(2, []byte("a")))
	return framed(field(responseSeries, label, field(2, field(in, field(rawData, chunk.Bytes())))))
}

func startQuerier(t *testing.T, answer http.HandlerFunc) (address string) {
	querier := httptest.NewUnstartedServer(answer)
	querier.Config.Protocols = new(http.Protocols)
	querier.Config.Protocols.SetUnencryptedHTTP2(true)
	querier.Start()
	t.Cleanup(querier.Close)
	return querier.Listener.Addr().String()
}

func TestReadersOfAStoreAPIShareAConnection(t *testing.T) {
	clients := make(chan string, 2)
	address := startQuerier(t, func(w http.ResponseWriter, r *http.Request) {
		clients <- r.RemoteAddr
		w.Header().Set("Grpc-Status", "0")
	})
	for range cap(clients) {
		source, err := NewStoreAPI(address)
		expect.NoError(t, err)
		expect.NoError(t, source.read(t.Context(), []Selector{{To: 100}}, nil))
	}
	first, second := <-clients, <-clients
	expect.Equal(t, second, first)
}

func TestAnAnswerOfTheStoreAPIIsWholeOrAnError(t *testing.T) {
	const chunkCount = 4 // of a downsampled chunk
	// A bucket has a sample that the sidecar lacks.
	whole := slices.Concat(seriesMessage(t, chunkRaw, 10, 30), seriesMessage(t, chunkRaw, 20, 30, 200))
	for name, c := range map[string]struct {
		body   []byte
		status string
	}{
		"whole":       {whole, "0"},
		"no status":   {whole, ""},
		"aborted":     {whole, "10"},
		"cut":         {whole[:len(whole)-1], "0"},
		"warning":     {slices.Concat(whole, framed(field(responseWarning, []byte("down")))), "0"},
		"downsampled": {seriesMessage(t, chunkCount, 10), "0"},
	} {
		source, err := NewStoreAPI(startQuerier(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(c.body) // the client may be gone
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", c.status)
		}))
		expect.NoError(t, err)
		var got string
		err = source.read(t.Context(), []Selector{{To: 100}}, func(l series.Labels, s []series.Sample) { got += fmt.Sprint(l, s) })
		if name == "whole" {
			expect.NoError(t, err)
			expect.Equal(t, got, "map[pod:a] [{10 1} {20 1} {30 1}]")
		} else if !errors.Is(err, ErrBrokeOff) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheStoreAPIIsAHostAndAPort(t *testing.T) {
	for _, address := range []string{"thanos", ":10901", "http://thanos:10901", "thanos:10901/", "me:secret@thanos:10901"} {
		_, err := NewStoreAPI(address)
		expect.Equal(t, fmt.Sprint(err), "prometheus.store_api is not a host and a port: write it like thanos-query:10901")
	}
}
