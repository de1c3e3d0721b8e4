//! Twenty steps of each optimizer, and of each way to clip.

use serde_json::Value;
use talario::nn::Functional as F;
use talario::optim::{
    Adagrad, Adam, AdamW, Optimizer, RmsProp, Sgd, clip_grad_norm_, clip_grad_norm_with_, clip_grad_value_,
};
use talario::{Result, Tensor};

use crate::{STEPS, assert_close, fixture, list, tensor};

const TOLERANCE: f32 = 5e-6;

/// Sets each field that the settings name, which must be all of them.
macro_rules! configured {
    ($optimizer:expr, $settings:expr, $($field:ident)+) => {{
        let mut optimizer = $optimizer;
        for (name, value) in $settings.as_object().unwrap() {
            match name.as_str() {
                $(stringify!($field) => optimizer.$field = serde_json::from_value(value.clone()).unwrap(),)+
                _ => panic!("there is no setting {name}"),
            }
        }
        Box::new(optimizer)
    }};
}

fn optimizer(name: &Value, settings: &Value, parameter: &Tensor) -> Result<Box<dyn Optimizer>> {
    let held = [parameter.clone()];
    Ok(match name.as_str().unwrap() {
        "SGD" => configured!(Sgd::new(held, 1e-3)?, settings, lr momentum dampening weight_decay nesterov maximize),
        "Adam" => configured!(Adam::new(held, 1e-3)?, settings, lr betas eps weight_decay amsgrad maximize),
        "AdamW" => configured!(AdamW::new(held, 1e-3)?, settings, lr betas eps weight_decay amsgrad maximize),
        "RMSprop" => {
            configured!(RmsProp::new(held, 1e-2)?, settings, lr alpha eps weight_decay momentum centered maximize)
        }
        "Adagrad" => {
            configured!(Adagrad::new(held, 1e-2)?, settings, lr lr_decay weight_decay initial_accumulator_value eps maximize)
        }
        name => panic!("there is no optimizer {name}"),
    })
}

/// Repeats each run of a section, checks where it ends, and compares what `observe` gives at each step with `series`.
fn replay(
    section: &str,
    series: &str,
    observe: impl Fn(&Value, &[Tensor], &Tensor) -> Result<Option<Tensor>>,
) -> Result<()> {
    let recorded: Value = serde_json::from_reader(std::io::BufReader::new(fixture("optim.json"))).unwrap();
    assert!(!list(&recorded[section]).is_empty());
    for case in list(&recorded[section]) {
        let given = |name: &str| tensor(&recorded["problem"][0][name]);
        let parameters = [given("weight")?.requires_grad_(true)?.clone(), given("bias")?.requires_grad_(true)?.clone()];
        let (name, settings) = (&case["optimizer"][0], &case["optimizer"][1]);
        let mut for_bias = settings.clone();
        (for_bias["lr"], for_bias["weight_decay"]) = (0.03.into(), 0.0.into());
        let mut optimizers = [optimizer(name, settings, &parameters[0])?, optimizer(name, &for_bias, &parameters[1])?];

        let subject = format!("{name} {settings} {}", case["clip"]);
        for step in 0..STEPS {
            optimizers.iter().for_each(|optimizer| optimizer.zero_grad());
            let loss =
                F::mse_loss(&F::linear_with(&given("x")?, &parameters[0], &parameters[1])?.tanh()?, &given("y")?)?;
            loss.backward()?;
            if let Some(observed) = observe(case, &parameters, &loss)? {
                assert_close(&observed.to_vec()?, &case[series][step], TOLERANCE, &subject);
            }
            optimizers.iter_mut().try_for_each(|optimizer| optimizer.step())?;
        }
        assert_close(
            &[parameters[0].to_vec()?, parameters[1].to_vec()?].concat(),
            &case["parameters"],
            TOLERANCE,
            subject,
        );
    }
    Ok(())
}

#[test]
fn each_optimizer_follows_pytorch() -> Result<()> {
    replay("optimizers", "losses", |_, _, loss| Ok(Some(loss.clone())))
}

#[test]
fn clipping_follows_pytorch() -> Result<()> {
    replay("clips", "norms", |case, parameters, _| {
        let settings = &case["clip"][1];
        let Some(max_norm) = settings["max_norm"].as_f64() else {
            return clip_grad_value_(parameters, settings["clip_value"].as_f64().unwrap()).map(|()| None);
        };
        match &settings["norm_type"] {
            Value::Null => clip_grad_norm_(parameters, max_norm),
            order => clip_grad_norm_with_(parameters, max_norm, order.as_f64().unwrap_or(f64::INFINITY)),
        }
        .map(Some)
    })
}
