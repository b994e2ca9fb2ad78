// Package family defines what a family of structured matrices provides, and
// holds the one driver that learns a member of any of them.
//
// A [Family] names a set of matrices. Prepared for one [Problem] it gives a
// [Learner], which starts a [Run]. The run takes steps and says where it
// stands. The rest is up to [Learn]: it judges the run against the targets and
// the operator's noise, keeps to the budget, reads the matrix if that is
// cheaper, measures the error and writes the report.
package family

import (
	"cmp"
	"context"
	"math"

	"github.com/matprobe/matprobe/oracle"
)

// Family is a set of structured matrices.
type Family interface {
	// String returns the family's spelling, such as "lowrank:20".
	String() string

	// Info describes the family.
	Info() Info

	// Prepare returns a learner for p, or an error if the family cannot serve
	// it: a bad size, a wrong shape, or PSD where it cannot be kept. It spends
	// no products, and little memory, so that a job too large can be refused.
	Prepare(ctx context.Context, p Problem) (Learner, error)
}

// Info is what the driver and the help text need to know of a family.
type Info struct {
	Methods   []Method // the default comes first
	Unsized   bool     // the size was left out, for a tolerance to choose
	Accuracy  float64  // the default of that target; 0 if its runs do not estimate it
	Points    bool     // it can order its indices by their coordinates
	Rescales  bool     // its models are of type RescalableModel
	Singular  bool     // its models have no inverse without a shift
	NoSolver  bool     // its models cannot be factorised
	Heuristic bool     // Learner.Project may miss the best member

	// Plans says that Standing.Needs is a plan, not a guess. The driver may then
	// spend on it the products that it would have kept for reading.
	Plans bool

	// Open says that members come in every size, so that none is the best and
	// Eps means nothing. Without a tolerance such a family gets a budget.
	Open bool
}

// Method is one way of learning a family.
type Method struct {
	Name      string
	Mark      Mark
	Summary   string
	Transpose bool // it needs Aᵀ, or symmetry
}

// Mark says what is known about a method.
type Mark string

// The marks, from the strongest.
const (
	Published Mark = "published" // from the literature
	Derived   Mark = "derived"   // argued by us or in a note, and not refereed
	Heuristic Mark = "heuristic" // only measured
)

// Problem is a job as a family sees it, checked and with defaults filled in.
type Problem struct {
	Rows, Cols int
	Transpose  bool // MulT can be used; true whenever Symmetric is
	Symmetric  bool // A = Aᵀ; true whenever PSD is
	PSD        bool // A is positive semidefinite, and the model must be
	Cheap      bool // products are quick, and faster in wide blocks
	Workers    int  // how many products the operator makes at once; 0 means 1

	// The targets, 0 where not set. A run may size its steps by them, but the
	// driver decides when they are met. With none set, do the best that Budget
	// allows.
	Eps, Tol, Accuracy float64

	// Solving says that the model is for solves with A + Shift·I. The shift is in
	// the user's units, not those of [oracle.Oracle.Scale].
	Solving bool
	Shift   float64

	// SolvesOnly says that the user set no target in the Frobenius norm beside that.
	SolvesOnly bool

	Equilibrated bool // the oracle has scaled A, so the model must be a RescalableModel

	Budget int          // the most products that the learner may spend; 0 for no cap
	Method string       // the name of one of the family's methods
	Block  int          // probes per adaptive step; 0 leaves it to the method
	Points oracle.Block // a row of coordinates for each index, or empty
	Memory int64        // bytes that the job may use
	Seed   uint64
}

// Untargeted reports whether the job is to do the best that the budget allows.
func (p Problem) Untargeted() bool { return p.Eps == 0 && p.Tol == 0 && p.Accuracy == 0 }

// Sides returns how many sides of A have to be asked: 1 if it is symmetric,
// and otherwise 2.
func (p Problem) Sides() int {
	if p.Symmetric {
		return 1
	}
	return 2
}

// For returns p as a problem for the default method of another family.
func (p Problem) For(f Family) Problem {
	info := f.Info()
	p.Method = info.Methods[0].Name
	if !info.Points {
		p.Points = oracle.Block{}
	}
	return p
}

// AllowedExcess returns (1+Eps)² − 1, the squared error allowed beyond the
// best, as a share of the best.
func (p Problem) AllowedExcess() float64 { return p.Eps * (2 + p.Eps) }

// DefaultExcess is the AllowedExcess of the default Eps.
const DefaultExcess = defaultEps * (2 + defaultEps)

// TargetExcess returns the excess that a run aims to stay within: AllowedExcess,
// or DefaultExcess if only other targets are set.
func (p Problem) TargetExcess() float64 { return cmp.Or(p.AllowedExcess(), DefaultExcess) }

// Learner is a family's method, prepared for one problem.
type Learner interface {
	// Cost predicts what the method will spend.
	Cost() Cost

	// Start begins a run, whose products all go through o.
	Start(o *oracle.Oracle) Run

	// Project returns the member nearest to a, which it must not change or
	// keep. A family without a size returns the smallest member within
	// tol·‖a‖_F; others ignore tol.
	Project(ctx context.Context, a oracle.Block, tol float64) (Fitted, error)
}

// Cost is a prediction, made before any product and leaving out the checks.
type Cost struct {
	Expected   int    // products that the method typically needs for Eps or Tol
	WorstCase  int    // products under a published bound; 0 if there is none
	Bound      string // that bound, in words
	Floor      int    // products that any method needs
	Parameters int    // numbers in the model
	Memory     int64  // bytes at Expected products, the model included
	PerProduct int64  // bytes that each further product adds
	Notes      []string

	Method   string          // what will run, if that is not the method asked for
	Describe func() []string // if set, more notes, which are too dear to write for every job
}

// Run is a method at work.
type Run interface {
	// Step spends some products, no more than the oracle has remaining, and
	// says where the run then stands. Each call makes progress, even after a
	// target seems met. If no useful step is affordable it spends nothing and
	// returns [oracle.ErrBudget]; it may be called again with more room.
	Step(ctx context.Context) (Standing, error)

	// Fitted returns the best model so far, without spending products. There
	// always is one, if only zero. Steps may follow, and must not change it.
	Fitted(ctx context.Context) (Fitted, error)
}

// Standing is a run's own view of the model that Fitted would return now.
type Standing struct {
	Norm     float64  // ‖A‖_F; 0 if unknown
	Error    Estimate // ‖A − B‖_F
	Ratio    Estimate // ‖A − B‖_F over the least in the family
	Basis    Basis    // of Ratio; Measured if empty
	Accuracy Estimate // ‖B − best‖_F / ‖best‖_F, or the largest relative error of a singular value
	Noise    Noise    // whether the model is as good as the answers allow

	// Needs is how many more products the targets will take, or 0 if the run
	// is not sure. A large value makes the driver read the matrix instead.
	Needs int

	// Shift is as much of Fitted.Shift as Error allows for. Most runs leave it 0,
	// and describe the model as it is before it is made positive semidefinite.
	// Ratio and Accuracy always do. The driver adds the shift to all three.
	Shift float64

	// Freedom is how many directions share the model's distance from the best
	// member; 0 for all. The fewer, the larger a shift that may be due to it.
	Freedom float64

	// Final says that the method has nothing more to do.
	Final bool
}

// Noise is a run's own verdict on the noise in its answers. Most runs give none,
// and the driver then takes the noise to be in proportion to the norm of A.
type Noise int

// The verdicts of a run whose answers, and their noise, can be far smaller.
const (
	AboveNoise Noise = iota + 1 // more products can improve the model
	AtNoise                     // what the model lacks is lost in noise or rounding
)

// Estimate is a quantity that a run has estimated. The zero value is unknown.
type Estimate struct {
	Value float64 // the best guess, which is reported
	Bound float64 // exceeded in well under 1 run of 20; targets are judged by it
	Known bool
}

// About returns a known estimate. A bound of +Inf reports a value without
// vouching for it.
func About(value, bound float64) Estimate { return Estimate{Value: value, Bound: bound, Known: true} }

func (e Estimate) within(limit float64) bool { return e.Known && e.Bound <= limit }

func (e Estimate) orNaN() float64 {
	if !e.Known {
		return math.NaN()
	}
	return e.Value
}

// Basis says where an estimate of the ratio comes from.
type Basis string

// The bases of a ratio.
const (
	Exact    Basis = "exact"    // computed from the whole matrix
	Theorem  Basis = "theorem"  // a bound or an expectation that holds for every matrix
	Measured Basis = "measured" // estimated from this run's products
)

// Fitted is a model, with what the report should say of it.
type Fitted struct {
	Model  Model
	Family string  // the spelling, with the sizes and defaults that were chosen
	Method string  // what ran, if that is not the method asked for
	Member *int    // finite families: the index of the model in the list
	Shift  float64 // ‖P‖_F/√n, for the P added to make the model PSD: s if P is s·I
	Notes  []string

	Residuals []float64 // low rank: see [Report]

	Candidates []Candidate // the models compared, if the family was chosen from the answers
}

// Candidate is one of several models that were compared on held-out probes.
type Candidate struct {
	Family     string  `json:"family"`
	Parameters int     `json:"parameters"`
	Relative   float64 `json:"relative"` // its estimated ‖A − B‖_F / ‖A‖_F
}

// Fitter is a Learner that can work from pairs that it did not choose.
type Fitter interface {
	Learner

	// Fit returns the member that the pairs point to, or an error that wraps
	// [ErrTooFewPairs] and says how many it needs. It must not change them.
	Fit(ctx context.Context, pairs Pairs) (Fitted, error)
}

// Shortener is a Fitter that needs only the inner products of the pairs' vectors.
type Shortener interface {
	// Shorten returns short pairs with those inner products, which Fit accepts,
	// and the function that turns a model of them into the model of A.
	Shorten(pairs Pairs) (short Pairs, lengthen func(Model) Model)
}

// Anchored is a Learner whose family is not closed under scaling, such as a
// list. Before Project or Fit it is told that they are given s·A.
type Anchored interface {
	Learner
	SetScale(s float64)
}
