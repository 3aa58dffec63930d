package rowsql

import "github.com/hashicorp/golang-lru/v2/simplelru"

// Cache keeps a session's most recently used prepared statements.
type Cache[S any] struct {
	held *simplelru.LRU[Shape, S]
}

// NewCache returns a cache of a positive size, which closes what it drops.
func NewCache[S any](size int, closeStatement func(S)) *Cache[S] {
	held, err := simplelru.NewLRU(size, func(_ Shape, s S) { closeStatement(s) })
	if err != nil {
		panic(err)
	}
	return &Cache[S]{held}
}

// Get returns the statement of a shape, and prepares it if it is not held.
func (c *Cache[S]) Get(shape Shape, prepare func() (S, error)) (S, error) {
	if s, ok := c.held.Get(shape); ok {
		return s, nil
	}
	s, err := prepare()
	if err == nil {
		c.held.Add(shape, s)
	}
	return s, err
}

// Clear closes every statement.
func (c *Cache[S]) Clear() { c.held.Purge() }
