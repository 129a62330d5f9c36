# See ../common/watch.yaml. Shares are of the whole interval. A `_realtime` counter is a second way to the same event,
# which leaves the SM's few slots to the others. For the pipes it comes first: while a pipe is busy, its plain counter
# floods the buffer of samples, which slows the job.
formulas:
  occupancy_percent:
    - formula: sm__warps_active.avg.pct_of_peak_sustained_elapsed
    - formula: sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed
  matrix_busy_percent:
    - formula: sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed
    - formula: sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed
  vector_busy_percent:
    - formula: TPC.TriageCompute.sm__inst_executed_pipe_fma_realtime.avg.pct_of_peak_sustained_elapsed
      note: &fma It is the share of the FMA pipe, without the integer and FP64 pipes.
    - {formula: TPC.TriageCompute.sm__pipe_fma_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed, note: *fma}
    - {formula: sm__inst_executed_pipe_fma_realtime.avg.pct_of_peak_sustained_elapsed, note: *fma}
    - {formula: sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed, note: *fma}
    - formula: sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed
      note: To fit one pass, it is the share of instruction issue, of all kinds.
  instructions: [{formula: sm__inst_executed.sum}, {formula: sm__inst_executed_realtime.sum}]
