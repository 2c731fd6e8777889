; A per-user installer. It needs no administrator, and never ends a process: a bridge may be saving a login.
; distribute.py defines VERSION, APP (the frozen folder), ICON and OUTPUT.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh

!define NAME "SIWC Desktop"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\${NAME}"
!define RUN_KEY "Software\Microsoft\Windows\CurrentVersion\Run"
!define APPROVED_KEY "Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"

Name "${NAME}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
BrandingText "${NAME} ${VERSION}"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "$(Welcome)"
!define MUI_FINISHPAGE_RUN "$INSTDIR\siwc-desktop.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

LangString Welcome ${LANG_ENGLISH} "This installs ${NAME} ${VERSION} for your Windows account only.$\n$\nIf you are updating, quit DSH and ${NAME} first. Your accounts and settings are kept."
LangString Welcome ${LANG_SIMPCHINESE} "将仅为你的 Windows 账户安装 ${NAME} ${VERSION}。$\n$\n如果是更新，请先退出 DSH 和 ${NAME}。你的账户和设置会保留。"
LangString InUse ${LANG_ENGLISH} "${NAME} is in use. Quit DSH, from its tray icon too, and close the ${NAME} window. Then choose Retry."
LangString InUse ${LANG_SIMPCHINESE} "${NAME} 正在使用中。请完全退出 DSH（包括托盘图标）并关闭 ${NAME} 窗口，然后选择“重试”。"
LangString OfferRemoval ${LANG_ENGLISH} "Remove the ${NAME} plugin and compaction repair from DSH first?$\n$\nWithout ${NAME} they cannot work. Choose No only if you will install it again."
LangString OfferRemoval ${LANG_SIMPCHINESE} "是否先从 DSH 中移除 ${NAME} 插件和压缩修复？$\n$\n没有 ${NAME}，它们将无法工作。仅当你打算重新安装时才选择“否”。"
LangString RemovalFailed ${LANG_ENGLISH} "They could not be removed from every DSH profile:$\n$\n$1$\nChoose Ignore to uninstall ${NAME} all the same."
LangString RemovalFailed ${LANG_SIMPCHINESE} "未能从所有 DSH 配置档中移除：$\n$\n$1$\n选择“忽略”将继续卸载 ${NAME}。"

; Windows refuses to open a running program for writing.
!macro WaitUntilClosed PROGRAM
    ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
        ClearErrors
        FileOpen $0 "$INSTDIR\${PROGRAM}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(InUse)" /SD IDCANCEL IDCANCEL`
            Abort
        ${EndIf}
    ${Loop}
!macroend

!macro WaitUntilUnused
    !insertmacro WaitUntilClosed siwc.exe
    !insertmacro WaitUntilClosed siwc-desktop.exe
!macroend

; Only what we installed, since /D= can name a folder that holds other things.
!macro DeleteApp
    ${If} ${FileExists} "$INSTDIR\_internal\siwc_desktop\*"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
    Delete "$INSTDIR\siwc.exe"
    Delete "$INSTDIR\siwc-desktop.exe"
!macroend

Section
    !insertmacro WaitUntilUnused
    !insertmacro DeleteApp
    SetOutPath "$INSTDIR"
    File /r "${APP}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "$INSTDIR\siwc-desktop.exe"

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${NAME}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\siwc-desktop.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
    ${GetSize} "$INSTDIR" "/S=0K" $0 $1 $2
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0
SectionEnd

Function un.RemoveFromDsh
    retry:
    nsExec::ExecToStack '"$INSTDIR\siwc.exe" dsh uninstall --all --yes --quiet'
    Pop $0
    Pop $1
    ${If} $0 != 0
        MessageBox MB_ABORTRETRYIGNORE|MB_ICONEXCLAMATION "$(RemovalFailed)" /SD IDABORT IDRETRY retry IDIGNORE +2
        Abort
    ${ElseIf} $1 != ""
        ; A warning, such as a preset of the user's own that still names the plugin.
        MessageBox MB_OK|MB_ICONINFORMATION "$1" /SD IDOK
    ${EndIf}
FunctionEnd

; There is one entry for each data folder. One that starts another copy of the app stays.
Function un.RemoveFromLogin
    StrLen $3 '"$INSTDIR\siwc-desktop.exe"'
    StrCpy $0 0
    ${Do}
        ClearErrors
        EnumRegValue $1 HKCU "${RUN_KEY}" $0
        ${If} ${Errors}
            ${Break}
        ${EndIf}
        ReadRegStr $2 HKCU "${RUN_KEY}" $1
        StrCpy $2 $2 $3
        ${If} $2 == '"$INSTDIR\siwc-desktop.exe"'
            DeleteRegValue HKCU "${APPROVED_KEY}" $1
            ClearErrors
            DeleteRegValue HKCU "${RUN_KEY}" $1
            ${IfNot} ${Errors}
                ${Continue} ; The next value now has this index.
            ${EndIf}
        ${EndIf}
        IntOp $0 $0 + 1
    ${Loop}
FunctionEnd

Section Uninstall
    !insertmacro WaitUntilUnused
    ${If} ${Cmd} `MessageBox MB_YESNO|MB_ICONQUESTION "$(OfferRemoval)" /SD IDYES IDYES`
        Call un.RemoveFromDsh
    ${EndIf}
    Call un.RemoveFromLogin
    !insertmacro DeleteApp
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\${NAME}.lnk"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
