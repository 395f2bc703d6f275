// Package client sends signed requests to a Sprocket server.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sprocketdb/sprocket/internal/auth"
	"github.com/sprocketdb/sprocket/internal/value"
)

const (
	protocolVersion = "2020-07-15"
	idleConnections = 64
)

// Client is safe for concurrent use.
type Client struct {
	endpoint string
	key      *auth.Key
	http     *http.Client
}

// New returns a client for an endpoint and a master key.
func New(endpoint, key string) (*Client, error) {
	parsed, err := auth.ParseKey(key)
	if err != nil {
		return nil, fmt.Errorf("the key %w", err)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: idleConnections}
	return &Client{endpoint: strings.TrimSuffix(endpoint, "/"), key: parsed, http: &http.Client{Transport: transport}}, nil
}

// Trust makes the client accept this certificate, in PEM, and no other, under any host
// name. Call it before the first request.
func (c *Client) Trust(certificate []byte) {
	block, _ := pem.Decode(certificate)
	c.http.Transport.(*http.Transport).TLSClientConfig = &tls.Config{
		InsecureSkipVerify: true, // the comparison below is stricter
		VerifyConnection: func(state tls.ConnectionState) error {
			if block == nil || !bytes.Equal(state.PeerCertificates[0].Raw, block.Bytes) {
				return errors.New("the server's certificate is not the trusted one")
			}
			return nil
		},
	}
}

// Close ends the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Headers are a request's headers by name. They override the client's own.
type Headers map[string]string

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// JSON returns the body, or undefined if it is no JSON.
func (r Reply) JSON() value.Value {
	body, _ := value.ParseNested(r.Body, value.MaxDepth) // undefined says as much
	return body
}

// Err returns the server's message for a failure, and otherwise nil.
func (r Reply) Err() error {
	if r.Status < http.StatusBadRequest {
		return nil
	}
	return fmt.Errorf("status %d: %s", r.Status, r.JSON().Get("message").Str())
}

// Sign returns the headers that authorize a request now. path is escaped, and starts with a slash.
func (c *Client) Sign(method, path string) (Headers, error) {
	link, err := auth.ParseLink(path)
	date := time.Now().UTC().Format(http.TimeFormat)
	return Headers{
		"authorization": c.key.Sign(link.Subjects(method, date, "")[0]), "x-ms-date": date, "x-ms-version": protocolVersion,
	}, err
}

// Do sends one request. It returns an error only if there was no reply.
func (c *Client) Do(ctx context.Context, method, path string, headers Headers, body []byte) (Reply, error) {
	signed, err := c.Sign(method, path)
	if err != nil {
		return Reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for _, set := range []Headers{signed, headers} {
		for name, content := range set {
			request.Header.Set(name, content)
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	reply.Body, err = io.ReadAll(response.Body)
	return reply, err
}
