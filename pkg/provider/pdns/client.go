package pdns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcdns/mcdns/pkg/provider"
)

const maxBodyBytes = 2 << 20

// call makes one request, and decodes the reply into out unless that is nil.
func call[T any](ctx context.Context, p *powerDNS, method, path string, body *zoneBody, out *T) error {
	key, err := p.key()
	if err != nil {
		return err
	}
	request := provider.Request{Method: method, URL: p.base + path, Header: map[string]string{"X-API-Key": key}, Secret: key, Success: http.StatusOK}
	if body != nil {
		request.Success = http.StatusNoContent
		if request.Body, err = json.Marshal(body); err != nil {
			return err
		}
	}
	if len(request.Body) > maxBodyBytes {
		return fmt.Errorf("%w: the change is over the 2 MiB that PowerDNS takes", provider.ErrRefused)
	}
	_, err = provider.Call(ctx, p.client, request, out)
	if reply := (*provider.Reply)(nil); errors.As(err, &reply) {
		return cmp.Or(reply.Throttling(), replyError(reply, method))
	}
	return err
}

func replyError(reply *provider.Reply, method string) error {
	var body struct{ Error string }
	if json.Unmarshal(reply.Body, &body) == nil && body.Error != "" {
		reply.Body = []byte(body.Error)
	}
	switch code := reply.Status; {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w (%w): check --pdns-api-key", provider.ErrDenied, reply)
	// PowerDNS answers 400 to a body that is too large.
	case method == http.MethodPatch && (code == http.StatusUnprocessableEntity || code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge):
		return fmt.Errorf("%w: %w", provider.ErrRefused, reply)
	default:
		return reply
	}
}
