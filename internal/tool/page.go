package tool

const (
	// DefaultLimit is the most items in a page when the caller sets no limit.
	DefaultLimit = 200
	// ReplyBytes is the most text that clients pass on to a model.
	ReplyBytes = 40_000
	// DefaultPageBytes ends a page with no limit early, so that with its
	// Evidence envelope it stays under ReplyBytes.
	DefaultPageBytes = 32 << 10
)

// Paging is embedded in the arguments of a tool that returns a Page.
type Paging struct {
	Offset int  `json:"offset,omitzero" min:"0" default:"0" doc:"Index of the first item; pass the last page's next_offset."`
	Limit  *int `json:"limit,omitzero" min:"1" doc:"Most items to return. Without it, 200, or as many as fit in 40 KB."`
}

func (p Paging) limit() int {
	if p.Limit != nil {
		return *p.Limit
	}
	return DefaultLimit
}

// Covers reports whether the item at this index can be on the page.
func (p Paging) Covers(index int) bool { return index >= p.Offset && index-p.Offset < p.limit() }

// Page is a part of a list.
type Page[T any] struct {
	Items      []T  `json:"items"`
	Total      int  `json:"total"`
	NextOffset *int `json:"next_offset"`
}

// Paginate builds the requested page of a list of total items, calling item
// only for those on it.
func Paginate[T any](p Paging, total int, item func(i int) T) Page[T] {
	return PaginateBeside(0, p, total, item)
}

// PaginateBeside is Paginate for a page whose reply has so many other bytes.
func PaginateBeside[T any](others int, p Paging, total int, item func(i int) T) Page[T] {
	start := min(p.Offset, total)
	end := start + min(p.limit(), total-start)
	page := Page[T]{Items: make([]T, 0, end-start), Total: total}
	size := others
	for i := start; i < end; i++ {
		next := item(i)
		if p.Limit == nil {
			if size += Size(next) + 1; size > DefaultPageBytes && i > start {
				end = i
				break
			}
		}
		page.Items = append(page.Items, next)
	}
	if end < total {
		page.NextOffset = &end
	}
	return page
}

// PageOf returns the requested page of items.
func PageOf[T any](p Paging, items []T) Page[T] {
	return Paginate(p, len(items), func(i int) T { return items[i] })
}

// Each converts every item.
func Each[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
