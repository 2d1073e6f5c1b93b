// Package engine is Dray's data plane: column batches, casts, the interfaces
// that plugins implement, and the running of one task. It knows nothing of
// NATS.
//
// A run calls its plugins in this order. Each step may happen in a different
// process, on a plugin freshly decoded from the job file, so all that one step
// needs of another travels in a [Source], a [Target], a receipt or a note on
// the [Fence].
//
//	planner    Reader.Plan, Writer.Plan      change nothing
//	planner    Committer.Prepare
//	executor   Writer.Open, Reader.Read, Sink.Write..., Sink.Flush, Sink.Commit, Sink.Close
//	planner    Committer.Commit, Committer.Release    if every task succeeded
//	planner    Committer.Settle                       otherwise
package engine
