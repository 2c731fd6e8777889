[
  {
    "id": "agent-default-model",
    "config": {
      "provider": "chatgpt-subscription",
      "model": "sample-1.5-vega"
    }
  }
]
