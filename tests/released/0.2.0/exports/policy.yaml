version: 1
requestPolicy:
  responseHeadersTimeoutMs: 180000
  streamIdleTimeoutMs: 240000
  streamTotalTimeoutMs: 2700000
  catalogTimeoutMs: 20000
  maxRetries: 1
  timing: true
limits:
  maxRequestBytes: 33554432
  maxEventBytes: 1048576
  maxOutputBytes: 8388608
connection:
  outageWaitMs: 90000
compaction:
  summaryTimeoutMs: 420000
  maxSummaryBytes: 131072
