[
  {
    "insert": [
      {
        "id": "siwc-desktop-dsh",
        "name": "siwc-desktop-dsh",
        "config": {
          "command": [
            "@PYTHON@",
            "-I",
            "-m",
            "siwc_desktop",
            "bridge"
          ],
          "home": "@FOLDER@/data",
          "sandboxUrl": "@SANDBOX@"
        }
      }
    ]
  }
]
