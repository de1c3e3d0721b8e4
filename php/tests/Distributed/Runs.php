<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

use Talario\Benches\Gpt;
use Talario\Data\DataLoader;
use Talario\Dataset;
use Talario\Distributed\World;
use Talario\Engine;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Optim\Adam;
use Talario\Optim\LRScheduler\OneCycleLR;
use Talario\Optim\LRScheduler\ReduceLROnPlateau;
use Talario\Optim\SGD;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Tensor;
use Talario\Trainer;
use Talario\Training\EarlyStopping;
use Talario\Training\History;

require_once __DIR__ . '/../../../benches/Gpt.php';

/** Small training runs. Each gives a hash of its weights, and its history. */
final class Runs
{
    public const ALL = [
        'mlp',
        'cnn',
        'gpt',
        'wide',
        'experts',
        'embeddings',
        'stateful',
        'observer',
        'composite',
        'loader',
        'classifier',
        'lora',
    ];

    public static function of(string ...$names): array
    {
        $run = static function (string $name): array {
            Engine::manualSeed(7);
            [$method, $shards] = explode('/', $name) + [1 => null];
            return self::$method(...$shards === null ? [] : ['shards' => (int) $shards]);
        };
        return array_combine($names, array_map($run, $names));
    }

    public static function table(int $rows, int $columns = 6): Dataset
    {
        $samples = Tensor::randn([$rows, $columns]);
        return Dataset::fromTensors($samples, $samples->narrow(1, 0, 3)->argmax(1));
    }

    /** Dropout, class weights, clipping, a schedule, metrics, early stopping, and a last batch of five rows. */
    public static function mlp(mixed ...$options): array
    {
        $model = new NN\Sequential(new NN\Linear(6, 16), new NN\ReLU(), new NN\Dropout(0.3), new NN\Linear(16, 3));
        $optimizer = new Adam($model->parameters());
        $trainer = new Trainer(
            $model,
            $optimizer,
            $options['loss'] ?? new NN\CrossEntropyLoss(Tensor::from([1.0, 3.0, 0.5])),
            ['accuracy', 'first' => static fn($outputs) => $outputs[0]->sum()],
            new OneCycleLR($optimizer, 0.05, totalSteps: 24),
            clipGradNorm: 0.5,
            logger: $options['logger'] ?? null,
            progress: false,
            world: World::join(),
        );
        $options = array_diff_key($options, ['loss' => 0, 'logger' => 0]) + ['epochs' => 6, 'batchSize' => 24];
        $stopping = new EarlyStopping(3, 'val_accuracy');
        return self::summary($model, $trainer->fit(
            self::table(77),
            ...$options,
            validation: self::table(31),
            earlyStopping: $stopping,
        ));
    }

    public static function cnn(int $shards = 6): array
    {
        $model = new NN\Sequential(
            new NN\Conv2d(1, 4, 3),
            new NN\BatchNorm2d(4),
            new NN\ReLU(),
            new NN\Flatten(),
            new NN\Linear(64, 8),
            new NN\BatchNorm1d(8, momentum: null),
            new NN\Linear(8, 3),
        );
        $optimizer = new SGD($model->parameters(), 0.05, momentum: 0.9);
        $data = Dataset::fromTensors(Tensor::randn([39, 1, 6, 6]), Tensor::randint(3, [39]));
        $schedule = new ReduceLROnPlateau($optimizer, patience: 0);
        $trainer = new Trainer($model, $optimizer, F::crossEntropy(...), ['accuracy'], $schedule, progress: false);
        return self::summary($model, $trainer->fit($data, 3, 18, shards: $shards));
    }

    /** Some shards have no labels that count. */
    public static function gpt(int $shards = 4): array
    {
        [$model, $ids] = [new Gpt(16, depth: 2, heads: 2, vocabulary: 20, context: 8), Tensor::randint(20, [10, 9])];
        $next = $ids->narrow(1, 1, 8)->maskedFill(Tensor::arange(8)->ge(Tensor::arange(10)->unsqueeze(1) - 3), -100);
        $loss = static fn($logits, $labels) => F::crossEntropy($logits, $labels->flatten());
        return self::fit($model, Dataset::fromTensors($ids->narrow(1, 0, 8), $next), $loss, 5, $shards, shuffle: false);
    }

    /** Its gradients fill several buckets. */
    public static function wide(int $shards = 7): array
    {
        $layers = [new NN\Linear(6, 520), new NN\Linear(520, 520), new NN\Tanh(), new NN\Linear(520, 511)];
        return self::fit(new NN\Sequential(...$layers), self::table(30), F::crossEntropy(...), 14, $shards);
    }

    /** Each shard uses one expert, and none uses the last. */
    public static function experts(int $shards = 5): array
    {
        $model = new class extends Module {
            private array $experts;

            public function __construct()
            {
                $this->experts = array_map(static fn() => new NN\Linear(6, 3), range(0, 6));
            }

            public function forward(Tensor $x): Tensor
            {
                return $this->experts[$x[0]->argmax()->item()]($x);
            }
        };
        return self::fit($model, self::table(43), new NN\CrossEntropyLoss(reduction: 'sum'), 10, $shards);
    }

    /** One table's gradient is sparse, and the other's is dense in some shards. */
    public static function embeddings(int $shards = 8): array
    {
        $model = new class extends Module {
            private NN\Embedding $sparse;
            private NN\Embedding $mixed;

            public function __construct()
            {
                [$this->sparse, $this->mixed] = [new NN\Embedding(9, 3, sparse: true), new NN\Embedding(9, 3)];
            }

            public function forward(Tensor $ids): Tensor
            {
                $mixed = F::embedding($ids, $this->mixed->weight, sparse: $ids[0][0]->item() > 0);
                return $this->sparse->forward($ids)->mul($mixed)->sum(1);
            }
        };
        $data = Dataset::fromTensors(Tensor::randint(9, [35, 4]), Tensor::randint(3, [35]));
        $trainer = new Trainer($model, new SGD($model->parameters(), 0.1), F::crossEntropy(...), progress: false);
        return self::summary($model, $trainer->fit($data, 2, 16, shards: $shards));
    }

    /** A counter that anneals the outputs, and a running mean that is replaced at each pass. */
    public static function stateful(int $shards = 3): array
    {
        $model = new class extends Module {
            public int $steps = 0;

            #[NN\Buffer]
            private Tensor $mean;

            public function __construct(
                private NN\Linear $linear = new NN\Linear(6, 3),
            ) {
                $this->mean = Tensor::zeros([6]);
            }

            public function forward(Tensor $x): Tensor
            {
                $outputs = ($this->linear)($x - $this->mean) * (1 + $this->steps);
                [$this->mean, $this->steps] = [($this->mean + $x->mean(0)) / 2, $this->steps + 1];
                return $outputs;
            }
        };
        return [...self::fit($model, self::table(25), F::crossEntropy(...), 8, $shards), $model->steps];
    }

    /** A buffer that evaluation updates too, a scale that the first shard sets, and counters in plain objects. */
    public static function observer(int $shards = 4): array
    {
        $model = new class((object) ['steps' => 0]) extends Module {
            #[NN\Buffer]
            private Tensor $mean;
            private float $scale;

            public function __construct(
                public object $clock,
                private NN\Linear $linear = new NN\Linear(6, 1),
            ) {
                $this->mean = Tensor::zeros([6]);
            }

            public function forward(Tensor $x): Tensor
            {
                $this->scale ??= $x->size(1) / 2;
                $this->mean->add_($x->mean(0))->div_(2);
                return ($this->linear)($x - $this->mean) * ($this->scale / ++$this->clock->steps);
            }
        };
        $loss = new class {
            private int $calls = 0;

            public function __invoke(Tensor $outputs, Tensor $labels): Tensor
            {
                return F::binaryCrossEntropyWithLogits($outputs, $labels) * ++$this->calls;
            }
        };
        $data = Dataset::fromTensors(Tensor::randn([21, 6]), Tensor::rand([21, 1])->round());
        $trainer = new Trainer($model, new SGD($model->parameters(), 0.1), $loss, ['accuracy'], progress: false);
        $checkpoint = sys_get_temp_dir() . '/talario-observer-' . bin2hex(random_bytes(8));
        $history = $trainer->fit($data, 2, 8, $data, checkpoint: $checkpoint, shards: $shards);
        array_map(unlink(...), glob($checkpoint));
        return self::summary($model, $history);
    }

    /** Ignored labels beside a term that a bound variable warms up. Some batches have none to ignore. */
    public static function composite(int $shards = 3): array
    {
        [$model, $steps] = [new NN\Sequential(new NN\Dropout(0.2), new NN\Linear(6, 3), new NN\BatchNorm1d(3)), 0];
        $loss = static function ($outputs, $labels) use (&$steps) {
            return F::crossEntropy($outputs, $labels) + ($outputs->square()->mean() * (++$steps / 20));
        };
        $labels = Tensor::randint(3, [32])->maskedFill(Tensor::arange(32)->remainder(14)->eq(0), -100);
        $data = Dataset::fromTensors(Tensor::randn([32, 6]), $labels);
        $trainer = new Trainer($model, new SGD($model->parameters(), 0.1), $loss, progress: false);
        return [...self::summary($model, $trainer->fit($data, 2, 6, $data, false, shards: $shards)), $steps];
    }

    public static function loader(int $shards = 4): array
    {
        $samples = array_map(static fn($at) => [Tensor::randn([6]), $at % 3], range(0, 20));
        $model = new NN\Sequential(new NN\Dropout(), new NN\Linear(6, 3));
        $trainer = new Trainer(
            $model,
            new Adam($model->parameters()),
            F::crossEntropy(...),
            ['accuracy'],
            progress: false,
        );
        return self::summary($model, $trainer->fit(new DataLoader($samples, 8, shuffle: true), 2, shards: $shards));
    }

    public static function classifier(int $shards = 4): array
    {
        $rows = array_map(
            static fn($at) => ['text' => str_repeat('a cat ', $at), 'team' => 'xyz'[$at % 3]],
            range(1, 9),
        );
        $classifier = TextClassifier::load(__DIR__ . '/../fixtures/published/distilbert');
        $history = $classifier->fineTune(Dataset::fromRows($rows, 'team'), 1, 4, 0.01, shards: $shards);
        return [$classifier->predictProba(['a cat']), $history->last()];
    }

    public static function lora(int $shards = 3): array
    {
        $turns = static fn($at) => [
            ['role' => 'user', 'content' => 'Hello'],
            ['role' => 'assistant', 'content' => str_repeat('a poem ', $at)],
        ];
        $chat = TextGenerator::load(__DIR__ . '/../fixtures/chat/model');
        $all = array_map($turns, range(1, 5));
        return [$chat->fineTune(
            $all,
            loraDropout: 0.1,
            epochs: 2,
            lr: 0.01,
            validation: $all,
            shards: $shards,
        )->last()];
    }

    private static function fit(
        Module $model,
        Dataset $data,
        callable $loss,
        int $batchSize,
        int $shards,
        bool $shuffle = true,
    ): array {
        $trainer = new Trainer($model, new Adam($model->parameters(), 0.01, weightDecay: 0.1), $loss, progress: false);
        return self::summary($model, $trainer->fit($data, 2, $batchSize, shuffle: $shuffle, shards: $shards));
    }

    private static function summary(Module $model, History $history): array
    {
        $bytes = implode('', array_map(static fn($tensor) => $tensor->toBytes(), $model->stateDict()));
        return [hash('xxh128', $bytes . Engine::getRngState()->toBytes()), $history->epochs];
    }
}
