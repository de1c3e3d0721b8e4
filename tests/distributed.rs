//! The crate under `mpirun`: the same bits as alone, and no allocation in a warm step. It starts itself.

mod counting;

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use counting::CALLS;
use talario::distributed::{Shards, World};
use talario::nn::{BatchNorm, Dropout, Functional as F, Linear, Module, Sequential};
use talario::optim::{Adam, Optimizer};
use talario::{Result, Tensor};

const BATCH: usize = 30;

/// A sum over the bits of the trained weights.
fn train(world: &World, is_composite: bool) -> Result<u64> {
    let cpu = talario::device("cpu")?;
    cpu.set_eager(false);
    talario::manual_seed(1);
    let hidden = Sequential::new().then(Linear::new(512, 520, &cpu)?).then(BatchNorm::new(520, &cpu)?);
    let model = hidden.then(Dropout::new(0.2)).then(Linear::new(520, 520, &cpu)?);
    let (x, y) = (Tensor::randn([BATCH, 512], &cpu)?, Tensor::randint_with(0, 520, BATCH, None, &cpu, false)?);
    // A third of the labels are ignored.
    let y = y.sub(&y.add(100)?.mul(&y.lt(170)?)?)?;
    let mut optimizer = Adam::new(model.parameters(), 1e-3)?;
    let mut shards = Shards::new(world, 7, BATCH, model.named_parameters(), model.named_buffers())?;
    let mut calls = |steps: usize| {
        let before = (CALLS.load(Relaxed), cpu.stats().allocations);
        for _ in 0..steps {
            let loss = shards.backward(BATCH, |rows| {
                let own = |all: &Tensor| all.narrow(0, rows.start as i64, rows.len() as i64);
                let outputs = model.forward(&own(&x)?)?;
                let loss = F::cross_entropy(&outputs, &own(&y)?)?;
                if is_composite { loss.add(&outputs.mean()?) } else { Ok(loss) }
            })?;
            optimizer.step()?;
            world.all_reduce(&loss)?;
        }
        Ok::<_, talario::Error>((CALLS.load(Relaxed) - before.0, cpu.stats().allocations - before.1))
    };
    assert_ne!(calls(6)?.0, 0, "the counter does not count");
    assert_eq!(calls(8)?, (0, 0));
    let bytes = model.state_dict().iter().map(|(_, tensor)| tensor.to_bytes()).collect::<Result<Vec<_>>>()?.concat();
    Ok(bytes.into_iter().fold(0, |sum: u64, byte| sum.wrapping_mul(31).wrapping_add(byte.into())))
}

fn expect_refusal_and_failure(world: &World) -> Result<()> {
    talario::manual_seed(world.rank() as u64);
    let layer = Linear::new(2, 2, &talario::device("cpu")?)?;
    let shards = || Shards::new(world, 4, 4, layer.named_parameters(), Vec::new());
    let refusal = shards().err().expect("the weights differ").to_string();
    assert!(refusal.starts_with("process 1 differs from process 0 in 'weight'"), "{refusal}");

    layer.parameters().iter().try_for_each(|parameter| world.broadcast(parameter, 0))?;
    let failure = shards()?.backward(4, |rows| layer.parameters()[0].select(0, rows.start as i64 / 3 * 9)?.sum());
    assert!(failure.expect_err("the last shard fails").to_string().contains("select"));
    Ok(())
}

fn main() -> Result<()> {
    let world = World::join()?;
    let hash = (train(&world, false)? ^ train(&world, true)?).to_string();
    if let Some(expected) = std::env::var_os("TALARIO_TEST_WEIGHTS") {
        assert_eq!((world.size(), hash.as_str()), (3, expected.to_str().expect("digits")));
        return expect_refusal_and_failure(&world);
    }
    let status = Command::new("mpirun")
        .args(["--allow-run-as-root", "--oversubscribe", "--timeout", "600", "-n", "3"])
        .arg(std::env::current_exe().expect("this program"))
        .envs([("TALARIO_TEST_WEIGHTS", hash.as_str()), ("OMPI_MCA_btl", "self,vader")])
        .env("OMPI_MCA_oob_tcp_if_include", "lo")
        .status();
    assert!(status.expect("the tests need Open MPI's mpirun").success());
    println!("three processes get the bits of one, and allocate nothing in a warm step");
    Ok(())
}
