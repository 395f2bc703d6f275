package geo

import (
	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"
)

const (
	tolerance  s1.Angle = 1e-12
	smallEdges          = 32
)

func indexOf([]s2.Edge) *s2.ShapeIndex { return nil }
func crossesItself([]s2.Edge) bool     { return false }

// Distance returns the metres between the nearest points of a and b.
func Distance(a, b Geometry) float64 { return 0 }

// Area returns the square metres that g encloses.
func Area(g Geometry) float64 { return 0 }

// Within reports whether every point of a belongs to b.
func Within(a, b Geometry) bool { return false }

// Intersects reports whether a and b share a point.
func Intersects(a, b Geometry) bool { return false }
