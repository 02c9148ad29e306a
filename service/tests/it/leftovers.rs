//! However spvtrip ends, its programs and its scratch files end with it.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::program::Folder;
use crate::waiting::eventually;

/// A subject that hangs on the corpus's module. `wrapper` starts the tool, which notes its id.
fn with_hanging_tool(wrapper: &str) -> Folder {
    let folder = Folder::with_boom();
    folder.script("hang", "echo $$ > id.new; mv id.new id; exec sleep 600");
    folder.subjects(&[("tool", &format!(r#"grep -q boom "$1" && {wrapper} ./hang"#))]);
    folder
}

fn tool(folder: &Folder) -> Pid {
    folder.await_file("id");
    Pid::from_raw(folder.text("id").trim().parse().unwrap()).unwrap()
}

/// One that nobody has reaped has ended too.
fn await_end(process: Pid) {
    let status = || fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    eventually("the tool has ended", || {
        (!status().contains("(sleeping)") && !status().contains("(running)")).then_some(())
    });
}

fn is_clean(folder: &Folder) -> bool {
    fs::read_dir(folder.path("tmp")).unwrap().next().is_none()
}

#[test]
fn a_wrapped_tool_and_the_scratch_folders_are_gone_after_any_signal() {
    let commands = [
        "run --subject tool --corpus corpus --listen 127.0.0.1:0 -j 1",
        "worker --subject tool --corpus corpus -j 1",
        "check corpus --subject tool",
        "reduce corpus/boom.spvasm -o small.spv -- sh tool.sh",
    ];
    for (command, wrapper) in commands
        .into_iter()
        .zip(["env -i", "timeout 600", "setsid -w", ""])
    {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
            let folder = with_hanging_tool(wrapper);
            let running = folder.spawn(command);
            let tool = tool(&folder);
            running.stop(signal);
            await_end(tool);
            eventually("the scratch folders are gone", || {
                is_clean(&folder).then_some(())
            });
        }
    }
}

#[test]
fn a_tool_in_a_group_of_its_own_ends_with_its_step_s_timeout() {
    let folder = with_hanging_tool("[ ! -e id ] && timeout 600");
    folder.write(
        "spvtrip.toml",
        folder.text("spvtrip.toml") + "timeout = \"1s\"\n",
    );
    let _worker = folder.spawn("worker --subject tool --corpus corpus -j 1");
    await_end(tool(&folder));
}

#[test]
fn the_next_start_cleans_up_when_everything_was_killed_at_once() {
    let folder = with_hanging_tool("");
    let running = folder.spawn("check corpus --subject tool");
    let tool = tool(&folder);
    let mark = format!("JANITOR_ROOT={}", folder.path("tmp").display());
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        if String::from_utf8_lossy(&fs::read(entry.path().join("environ")).unwrap_or_default())
            .contains(&mark)
        {
            let janitor = entry.file_name().to_str().unwrap().parse().unwrap();
            kill_process(Pid::from_raw(janitor).unwrap(), Signal::KILL).unwrap();
        }
    }
    running.stop(Signal::KILL);
    assert!(!is_clean(&folder));
    folder.run("check corpus --subject codec").exits(0);
    folder.assert_no_scratch_files();
    await_end(tool);
}
