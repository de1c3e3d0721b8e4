<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use Talario\Dataset;
use Talario\Distributions\Bernoulli;
use Talario\Distributions\Independent;
use Talario\Distributions\Normal;
use Talario\Engine;
use Talario\Examples\TwoTower;
use Talario\NN;
use Talario\Optim\Adam;
use Talario\Tensor;
use Talario\Trainer;

/** Training follows what `record_ported_models.py` recorded of PyTorch, from the same weights and noise. */
final class PortedModelsTest extends LoadingCase
{
    private static function recorded(string $model): array
    {
        return json_decode(file_get_contents(__DIR__ . '/../fixtures/ported-models.json'), true)[$model];
    }

    private static function assertFollows(array $recorded, NN\Module $model, callable $loss, Dataset $data): void
    {
        $model->loadStateDict(array_map(Tensor::from(...), $recorded['before']));
        Engine::manualSeed(7);
        $trainer = new Trainer($model, new Adam($model->parameters(), lr: 0.02), $loss, progress: false);
        $history = $trainer->fit($data, count($recorded['losses']), 4, shuffle: false);
        self::assertEqualsWithDelta($recorded['losses'], $history->column('loss'), 1e-5);
        self::assertEqualsWithDelta($recorded['after'], self::plain($model->stateDict()), 1e-5);
    }

    public function testAVariationalAutoencoder(): void
    {
        $vae = new class extends NN\Module {
            public NN\Sequential $encoder;
            public NN\Sequential $decoder;

            public function __construct()
            {
                $this->encoder = new NN\Sequential(new NN\Linear(6, 5), new NN\Tanh(), new NN\Linear(5, 4));
                $this->decoder = new NN\Sequential(new NN\Linear(2, 5), new NN\Tanh(), new NN\Linear(5, 6));
            }

            public function forward(Tensor $x): Tensor
            {
                [$mean, $logStd] = ($this->encoder)($x)->chunk(2, 1);
                $posterior = new Independent(new Normal($mean, $logStd->exp()), 1);
                $likelihood = new Independent(new Bernoulli(logits: ($this->decoder)($posterior->rsample())), 1);
                $prior = new Independent(new Normal(Tensor::zeros([2]), 1), 1);
                return $likelihood->logProb($x)->sub($posterior->klDivergence($prior));
            }
        };
        $recorded = self::recorded('vae');
        $data = Dataset::fromTensors(Tensor::from($recorded['data']['x']));
        self::assertFollows($recorded, $vae, static fn(Tensor $elbo) => $elbo->mean()->neg(), $data);
    }

    public function testTheTwoTowerExample(): void
    {
        $this->expectOutputRegex('/^(9\d|100)% of each user/m');
        require self::ROOT . '/examples/two-tower.php';

        $recorded = self::recorded('towers');
        $row = static fn(mixed ...$cells) => array_combine(array_keys($recorded['data']), $cells);
        $data = Dataset::fromRows(array_map($row, ...array_values($recorded['data'])));
        self::assertFollows($recorded, new TwoTower\TwoTowers(5, 7, 3), TwoTower\inBatchSoftmax(...), $data);
    }
}
