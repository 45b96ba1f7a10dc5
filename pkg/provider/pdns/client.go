package pdns

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcdns/mcdns/pkg/provider"
)

const (
	maxErrorBytes = 1000
	maxBodyBytes  = 2 << 20
)

// call makes one request, and decodes the reply into out unless that is nil.
func call[T any](ctx context.Context, p *powerDNS, method, path string, body *zoneBody, out *T) error {
	key, err := p.key()
	if err != nil {
		return err
	}
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	if payload.Len() > maxBodyBytes {
		return fmt.Errorf("%w: the change is over the 2 MiB that PowerDNS takes", provider.ErrRefused)
	}
	request, err := http.NewRequestWithContext(ctx, method, p.base+path, &payload)
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", key)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "mcdns")
	response, err := p.client.Do(request)
	if urlErr := (*url.Error)(nil); errors.As(err, &urlErr) {
		return provider.NetworkError(urlErr.Err)
	}
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	switch {
	case out == nil && response.StatusCode == http.StatusNoContent:
		return nil
	case out == nil || response.StatusCode != http.StatusOK:
		return replyError(response, key)
	}
	if err := json.NewDecoder(response.Body).Decode(out); err != nil {
		return fmt.Errorf("its reply is unreadable: %w", provider.NetworkError(err))
	}
	// Reading to the end lets the connection be used again.
	_, _ = io.Copy(io.Discard, response.Body)
	return nil
}

func replyError(response *http.Response, key string) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, int64(maxErrorBytes+len(key))))
	var reply struct{ Error string }
	if json.Unmarshal(body, &reply) != nil || reply.Error == "" {
		reply.Error = string(body)
	}
	// A proxy's error page may repeat the request.
	text := strings.Join(strings.Fields(strings.ReplaceAll(reply.Error, key, "[key]")), " ")
	text = fmt.Sprintf("%d %.300s", response.StatusCode, strings.ToValidUTF8(text, ""))

	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		return &provider.Throttled{Message: "it is throttling: " + text, RetryAfter: retryAfter(response.Header.Get("Retry-After"))}
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%s: check --pdns-api-key", text)
	// PowerDNS answers 400 to a body that is too large.
	case response.Request.Method == http.MethodPatch &&
		(code == http.StatusUnprocessableEntity || code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge):
		return fmt.Errorf("%w: %s", provider.ErrRefused, text)
	default:
		return errors.New(text)
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
