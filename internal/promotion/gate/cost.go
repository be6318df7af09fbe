package gate

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

const (
	// costLimit bounds one evaluation. A unit is about one operation or ten bytes.
	// It is kept low because CEL meters a loop in time quadratic in its length.
	costLimit    = 20_000
	bytesPerUnit = 10

	zonePrice = 1
	// unknownZonePrice covers the search of the whole zone database.
	unknownZonePrice = 1000
)

// price is what a call will cost, judged by its arguments.
//
// CEL's own meter is not enough: it charges after a call has returned, counts
// any of kro's functions as 1, and sees neither what lies inside a list nor the
// size of a dynamically typed sum. So one short expression could fill memory.
// Prices are paid beforehand, on a second meter with the same limit.
type price func(args []ref.Val) uint64

var prices = map[string]price{
	operators.Add:         sumPrice,
	operators.Equals:      equalityPrice,
	operators.NotEquals:   equalityPrice,
	operators.In:          membershipPrice,
	"format":              contentPrice,
	"indexOf":             searchPrice,
	"lastIndexOf":         searchPrice,
	"matches":             searchPrice,
	"semver":              contentPrice,
	"isSemver":            contentPrice,
	"join":                joinPrice,
	"replace":             replacePrice,
	"json.marshal":        contentPrice,
	"json.unmarshal":      contentPrice,
	"merge":               contentPrice,
	"deepMerge":           contentPrice,
	"lists.setAtIndex":    contentPrice,
	"lists.insertAtIndex": contentPrice,
	"lists.removeAtIndex": contentPrice,
	"random.seededInt":    contentPrice,
	"random.seededString": randomStringPrice,
}

// pay ends the evaluation, in the way that CEL's meter does, once the limit is
// passed. An error value would not do, since `|| true` absorbs it.
func (e *evaluation) pay(cost uint64) {
	if e.cost += min(cost, costLimit+1); e.cost > costLimit {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"})
	}
}

func contentPrice(args []ref.Val) (total uint64) {
	for _, arg := range args {
		total = weigh(arg, total)
	}
	return total
}

// sumPrice leaves out a list on the left, which is not copied: macros append to
// their result item by item.
func sumPrice(args []ref.Val) uint64 {
	if _, ok := args[0].(traits.Lister); ok {
		return length(args[1])
	}
	return (length(args[0]) + length(args[1])) / bytesPerUnit
}

func equalityPrice(args []ref.Val) uint64 {
	switch args[0].(type) {
	case traits.Iterable, *types.Optional:
		return weigh(args[0], 0)
	}
	return 0
}

func membershipPrice(args []ref.Val) uint64 {
	if _, ok := args[1].(traits.Lister); ok {
		return weigh(args[1], 0)
	}
	return 0
}

func searchPrice(args []ref.Val) uint64 {
	return length(args[0]) * length(args[1]) / (bytesPerUnit * bytesPerUnit)
}

func joinPrice(args []ref.Val) uint64 {
	total := weigh(args[0], 0)
	if len(args) > 1 {
		total += length(args[0]) * length(args[1]) / bytesPerUnit
	}
	return total
}

// replacePrice assumes as many matches as there is room for.
func replacePrice(args []ref.Val) uint64 {
	matches := length(args[0])/max(length(args[1]), 1) + 1
	return matches * length(args[2]) / bytesPerUnit
}

func randomStringPrice(args []ref.Val) uint64 {
	size, _ := args[0].(types.Int)
	return uint64(max(size, 0)) + length(args[1])/bytesPerUnit
}

func length(value ref.Val) uint64 {
	switch v := value.(type) {
	case types.String:
		return uint64(len(v))
	case traits.Sizer:
		size, _ := v.Size().(types.Int)
		return uint64(size)
	}
	return 0
}

// weigh adds a value and all that it holds to total. It stops at the limit,
// because a list that holds another twice, level upon level, is cheap to build
// and endless to walk.
func weigh(value ref.Val, total uint64) uint64 {
	total++
	switch v := value.(type) {
	case *types.Optional:
		if v.HasValue() {
			return weigh(v.GetValue(), total)
		}
	case traits.Iterable:
		for items := v.Iterator(); total <= costLimit && items.HasNext() == types.True; {
			item := items.Next()
			total = weigh(item, total)
			if m, ok := v.(traits.Mapper); ok {
				total = weigh(m.Get(item), total)
			}
		}
	default:
		total += length(value) / bytesPerUnit
	}
	return total
}
