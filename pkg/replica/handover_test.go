package replica

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

func TestAReadThatTheEndOfServingOvertakesIsTriedAgain(t *testing.T) {
	n := startNode(t, newStore(t), time.Minute)
	term := n.awaitTerm(t)
	stop, calls := term.Serving(), 0
	handler := n.Forward(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls++; calls == 1 {
			stop()
			defer func() { stop = term.Serving() }()
		}
		http.Error(w, fmt.Sprint("refusal ", calls), http.StatusTooManyRequests)
	}), serializer.NewCodecFactory(runtime.NewScheme()))

	ctx, reply := apirequest.WithRequestInfo(t.Context(), &apirequest.RequestInfo{IsResourceRequest: true}), httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	assert.Equal(t, "refusal 2\n", reply.Body.String(), "a refusal of the active replica does reach the client")
}
