// Package sprocket runs a Sprocket server inside a Go program: a document database
// that speaks Azure Cosmos DB's protocol and runs its server-side JavaScript.
//
//	server, err := sprocket.Start(ctx, sprocket.Config{Addr: "127.0.0.1:0", InMemory: true})
//	if err != nil {
//		return err
//	}
//	defer server.Shutdown(ctx)
//	fmt.Println(server.ConnectionString())
//
// Scripts run in copies of the program's own executable. Such a copy becomes a
// worker while this package's imports are initialized, and never reaches main.
// Packages that are initialized earlier must not write to standard output.
package sprocket

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/net/netutil"

	"github.com/sprocketdb/sprocket/internal/access"
	"github.com/sprocketdb/sprocket/internal/catalog"
	"github.com/sprocketdb/sprocket/internal/cosmos"
	"github.com/sprocketdb/sprocket/internal/doors"
	"github.com/sprocketdb/sprocket/internal/engine"
	"github.com/sprocketdb/sprocket/internal/items"
	"github.com/sprocketdb/sprocket/internal/kusto"
	"github.com/sprocketdb/sprocket/internal/media"
	"github.com/sprocketdb/sprocket/internal/policy"
	"github.com/sprocketdb/sprocket/internal/query"
	"github.com/sprocketdb/sprocket/internal/tlsport"
	"github.com/sprocketdb/sprocket/runtime"
	"github.com/sprocketdb/sprocket/sprocs"
	"github.com/sprocketdb/sprocket/storage"
)

const (
	idleTimeout = 10 * time.Minute
	// maxConnections is how many may be open. Further ones wait to be accepted.
	maxConnections = 16384
)

// Server is a running Sprocket. Its methods are safe for concurrent use.
type Server struct {
	config      Config
	endpoint    string
	certificate []byte
	gate        *access.Gate
	key         atomic.Pointer[string]
	store       storage.Store
	pool        *runtime.Pool
	http        *http.Server
	failed      chan error

	stopWork   context.CancelFunc
	background sync.WaitGroup
	shutdown   sync.Once
	closeErr   error
}

// Start opens the data and serves until Shutdown. The server is ready when Start
// returns. ctx covers only the start.
func Start(ctx context.Context, config Config) (*Server, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	if _, err := config.keys().parse(); err != nil {
		return nil, err
	}
	listener, err := listen(ctx, config)
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, config)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	certificate, err := certificateOf(config) // only now is the folder ours
	if err != nil {
		return nil, errors.Join(err, listener.Close(), store.Close())
	}
	s := &Server{
		config: config, endpoint: endpointOf(listener, config.RequireTLS), certificate: tlsport.PEM(certificate),
		store: store, failed: make(chan error, 1),
	}
	s.serve(tlsport.Listen(netutil.LimitListener(listener, maxConnections), certificate, config.ClientTimeout))
	return s, nil
}

// serve wires the parts together and sets them going.
func (s *Server) serve(listener net.Listener) {
	config := s.config
	s.pool = runtime.NewPool(runtime.Config{
		Timeout: config.ScriptTimeout, Memory: config.ScriptMemory, Workers: config.ScriptWorkers,
		MaxOperations: config.ScriptMaxOperations, Strict: config.StrictScripts, Logger: config.Logger,
	})
	clock := engine.Steady(config.Now)
	definitions := catalog.New(s.store, clock)
	documents := engine.New(s.store, definitions, clock)
	queries := query.NewCompiler()
	library := media.Library{Store: s.store, Now: clock, MaxSize: config.MaxMediaSize, Quota: config.MediaQuota}
	s.gate = &access.Gate{Catalog: definitions, Engine: documents, Media: library, Now: clock}
	_ = s.SetKeys(config.keys()) // Start has checked them
	guard := &doors.Guard{
		LocalOnly: config.localOnly(), RequireTLS: config.RequireTLS,
		MaxRequests: config.MaxRequests, ClientTimeout: config.ClientTimeout, Log: config.Logger,
	}
	tables := policy.New(policy.Options{
		Engine: documents, Pool: s.pool, Queries: queries, Now: clock, Timeout: config.KQLTimeout, IngestDir: config.IngestDir,
	})
	door := &cosmos.Door{
		Guard: guard, Gate: s.gate, Consistency: config.Consistency, Tables: tables,
		Catalog:    definitions,
		Items:      items.Service{Engine: documents, Pool: s.pool, Queries: queries},
		Procedures: sprocs.Executor{Engine: documents, Pool: s.pool, Queries: queries},
	}

	router := echo.New()
	probes := []string{http.MethodGet, http.MethodHead}
	router.Match(probes, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	router.Match(probes, "/readyz", s.ready)
	for _, path := range []string{"/certificate.pem", "/_explorer/emulator.pem"} { // the second is where the emulator has it
		router.Match(probes, path, func(c echo.Context) error { return c.Blob(http.StatusOK, "application/x-pem-file", s.certificate) })
	}
	(&kusto.Door{Guard: guard, Gate: s.gate, Catalog: definitions, Tables: tables, NoAuth: config.KustoNoAuth}).Register(router)
	router.RouteNotFound("/*", door.Handle)

	work, stop := context.WithCancel(context.Background())
	s.stopWork = stop
	s.http = &http.Server{
		Handler: router, BaseContext: func(net.Listener) context.Context { return work },
		ReadTimeout: config.ClientTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: 4 * doors.MaxHeaderSize, // below this, the door refuses with a reply that clients can read
		ErrorLog:       slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}
	s.background.Go(func() { documents.Upkeep(library.Sweep).Run(work, config.Logger) })
	s.background.Go(func() { tables.RunQueue(work, config.Logger) })
	s.background.Go(func() { tables.RunSweeps(work, definitions, config.Logger) })
	s.background.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	})
}

func (s *Server) ready(c echo.Context) error {
	if s.store.Ping(c.Request().Context()) != nil {
		return c.String(http.StatusServiceUnavailable, "the store is unavailable\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

// Endpoint returns the URL that clients on this machine connect to, with a final slash.
func (s *Server) Endpoint() string { return s.endpoint }

// Certificate returns the server's TLS certificate as PEM, for clients to trust.
func (s *Server) Certificate() []byte { return slices.Clone(s.certificate) }

// ConnectionString returns the endpoint and the key, as Cosmos DB clients take them.
func (s *Server) ConnectionString() string {
	return "AccountEndpoint=" + s.endpoint + ";AccountKey=" + s.Key() + ";"
}

// Failed delivers an error if the server stops listening by itself. Shutdown is
// still needed then.
func (s *Server) Failed() <-chan error { return s.failed }

// Shutdown stops taking requests and lets those in progress finish. When ctx ends,
// it cancels the rest, which roll back. Then it ends the workers and closes the data.
func (s *Server) Shutdown(ctx context.Context) error {
	s.shutdown.Do(func() {
		if s.http.Shutdown(ctx) != nil {
			_ = s.http.Close() // only the listener could fail, and it is closed already
		}
		s.stopWork()
		s.background.Wait()
		s.pool.Close()
		s.closeErr = s.store.Close()
	})
	return s.closeErr
}
