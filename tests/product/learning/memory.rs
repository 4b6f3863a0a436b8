//! What is learned takes bounded memory, however many callers and arguments there are.

use super::*;

fn app(flywheel_bytes: usize) -> App {
    let live = Live::new(async |request| {
        let path = request.uri.path();
        let status = if path.ends_with('7') { StatusCode::BAD_GATEWAY } else { StatusCode::OK };
        (status, format!("{path:300}"))
    });
    App::live_with(&live, |tools| {
        let tools = tools.var("SPARDA_RECORD_SEQUENCES", "1");
        tools.__configure(|config| config.limits.flywheel_bytes = flywheel_bytes)
    })
}

/// Each call has a caller and an argument of its own, and one in ten fails.
async fn call_as_strangers(app: &App, numbers: std::ops::Range<u32>) {
    for n in numbers {
        let response = app
            .user(&n.to_string())
            .start_call(JOB, format_args!(r#"{{"id":{n}}}"#).to_string())
            .await;
        assert_eq!(response.status(), 200);
    }
}

#[tokio::test]
async fn the_flywheel_keeps_to_its_bytes_and_goes_on_working() {
    let app = app(256 << 10);
    call_as_strangers(&app, 0..1000).await;
    let held = stats(&app.agent.operator()).await["recycling"]["flywheel"]["held"].clone();
    assert!((128 << 10..=256 << 10).contains(&held["bytes"].as_u64().unwrap()), "{held}");
    assert!(is_recycled(&job_times(&app.agent, 4).await));
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "takes minutes, and measures the whole process, so it must run alone"]
async fn it_stays_flat_over_a_million_calls() {
    let resident_kb = || -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let app = app(16 << 20);
    let mut resident = Vec::new();
    for round in 0..10 {
        call_as_strangers(&app, round * 100_000..(round + 1) * 100_000).await;
        resident.push(resident_kb());
        println!("{} calls: {} KB", (round + 1) * 100_000, resident_kb());
    }
    assert_eq!(stats(&app.agent.operator()).await["stats"][JOB]["calls"], 1_000_000);
    // A leak of five bytes a call would show.
    assert!(resident[9] < resident[0] + 4096, "{resident:?}");
}
