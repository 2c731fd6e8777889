<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.siwc.desktop</id>
  <name>SIWC Desktop</name>
  <summary>Use your ChatGPT plan in DeepSeek Harness</summary>
  <summary xml:lang="zh_CN">在 DeepSeek Harness 中使用你的 ChatGPT 套餐</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      SIWC Desktop connects DeepSeek Harness to your ChatGPT plan through Sign in with ChatGPT. What you set
      in its window applies whether the window is open or closed.
    </p>
    <ul>
      <li>Sign in to several accounts, with their tokens encrypted by a key in the system keyring</li>
      <li>See your models, set timeouts and read request timings</li>
      <li>Review the compaction repair as a diff, install it and roll it back</li>
    </ul>
  </description>
  <launchable type="desktop-id">siwc-desktop.desktop</launchable>
  <provides>
    <binary>siwc-desktop</binary>
    <binary>siwc</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
