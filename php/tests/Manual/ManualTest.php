<?php

declare(strict_types=1);

namespace Talario\Tests\Manual;

use Talario\Pretrained\TextClassifier;
use Talario\Tests\Console\ConsoleCase;

/** Runs each page's PHP from top to bottom. The pages on Laravel and the SDKs have tests among theirs, and Rust's is a doctest. */
final class ManualTest extends ConsoleCase
{
    /** Tiny models of the same architectures stand in for these, as folders of the same names. */
    private const MODELS = [
        'cross-encoder/ms-marco-MiniLM-L6-v2' => 'reranker',
        'distilbert/distilbert-base-uncased-finetuned-sst-2-english' => 'distilbert',
        'distilbert/distilbert-base-cased-distilled-squad' => '../text-models/bert-answers',
        'distilbert/distilgpt2' => 'gpt2',
        'dslim/bert-base-NER' => '../text-models/bert-entities',
        'facebook/bart-large-mnli' => '../text-models/bart-inference',
        'facebook/dinov2-small' => '../media/dinov2-gated',
        'google/vit-base-patch16-224' => '../media/vit',
        'laion/CLIP-ViT-B-32-laion2B-s34B-b79K' => '../media/clip',
        'openai/whisper-tiny' => '../media/whisper',
        'google/flan-t5-small' => '../text-models/flan-t5',
        'HuggingFaceTB/SmolLM2-135M-Instruct' => 'llama',
        'Qwen/Qwen2.5-0.5B-Instruct' => '../chat/model',
        'timm/resnet18.a1_in1k' => 'timm',
    ];

    private const ROW = '["island" => "Biscoe", "bill_length_mm" => "47.5", "bill_depth_mm" => "14.2",
        "flipper_length_mm" => "215", "body_mass_g" => "5000", "sex" => "female", "year" => "2008"]';

    /** What a page takes for granted, what to print after it, and a pattern for all that is printed. */
    private const PAGES = [
        'README.md' => ['', '', '/^\[0,1,1,0\]\n(1|0\.9\d+)\n/'],
        'docs/adding-an-estimator.md' => ['', '', '/^\{"7":"billing","3":"delivery"\} 0\.8\d+$/'],
        'docs/autograd.md' => ['', '', '/^\[6,12\]\n\[1,5,5\]\n12$/'],
        'docs/data-loading.md' => [
            '',
            'echo json_encode([$images->shape(), [...$texts][0]["tokens"], $trainer->evaluate($ratings)["loss"] < 0.01]);',
            '/^\[\[2,3,224,224\],\[\[7,3,9\],\[4,0,0\]\],true\]$/',
        ],
        'docs/decisions.md' => ['', '', '/^0\.[0-4]\d+$/'],
        'docs/deployment.md' => [
            'require "Symfony/Contracts/Service/autoload.php"; $row = '
                . self::ROW
                . ';
            (new Talario\Pipeline([new Talario\Transformers\SimpleImputer(), new Talario\Transformers\OneHotEncoder()], new Talario\Estimators\LogisticRegression()))
                ->fit(Talario\Dataset::load("penguins.csv", label: "species"))->save("models/penguins");',
            'Talario\Engine::setPrecision(Talario\Precision::Fast); (new TalarioReset())->reset(); echo Talario\Engine::precision()->value;',
            '/^\["Gentoo"\]exact$/',
        ],
        'docs/distributed.md' => ['', '', '/^0\.9\d+$/'],
        'docs/distributions.md' => ['', 'echo json_encode([$code->shape(), $penalty]);', '/^\[\[4,8\],\[0,0,0,0\]\]$/'],
        'docs/estimators.md' => ['', '', '/^(1|0\.9\d+)$/'],
        'docs/files.md' => [
            '$model = new Talario\NN\Linear(2, 2);',
            'echo Talario\SafeTensorsIO::metadata("model.safetensors")["epoch"];',
            '/^12$/',
        ],
        'docs/getting-started.md' => ['', '', '/^(1|0\.9\d+)\nGentoo\n\[2,3\]\nHow do I reset my password\?\n$/'],
        'docs/gguf.md' => [
            'require "'
                . self::ROOT
                . '/php/tests/Pretrained/SeededGguf.php";
            array_map((new Talario\Tests\Pretrained\SeededGguf("qwen3", "qwen2", ["Q8_0"]))->write(...), ["model-Q4_K_M.gguf", "owner/model-GGUF/model-Q8_0.gguf"]);',
            'echo json_encode([$chat->tokenizer()->encode("<|im_end|>"), $embedder->embed("cat")->shape()]);',
            '/^\[\[3\],\[384\]\]$/',
        ],
        'docs/images.md' => [
            '',
            'echo json_encode([$similarities->shape(), $classifier->classes()]);',
            '/^\[\[2\],\["cats","dogs"\]\]$/',
        ],
        'docs/language-models.md' => ['', 'echo json_encode(array_keys($ticket));', '/\["team","urgent"\]$/'],
        'docs/layers.md' => [
            "use Talario\\NN\\Init;\n" . '$model = new Talario\NN\Linear(2, 2);',
            '',
            '/^Tagger.*LSTM/s',
        ],
        'docs/metrics.md' => ['', '', '/precision.*fox/s'],
        'docs/model-selection.md' => ['', '', '/^ *rank +mean.* 0\.1\n/s'],
        'docs/onnx.md' => ['', '', '/^high (1|0\.\d+)$/'],
        'docs/pretrained.md' => [
            "use Talario\\{Dataset, Trainer};\nuse Talario\\NN\\{Functional as F};\nuse Talario\\Optim\\AdamW;\n"
                . '$documents = ["one", "two"]; $tickets = Dataset::load("tickets.csv", label: "team");',
            'echo json_encode([$vectors->shape(), TextClassifier::load("models/tickets")->classes()]);',
            '/\[\[2,384\],\["billing","delivery"\]\]$/',
        ],
        'docs/profiling.md' => [
            '$step = fn () => Talario\Tensor::ones([8, 8])->matmul(Talario\Tensor::ones([8, 8]))->toBytes();',
            '',
            '/matmul/',
        ],
        'docs/saving-models.md' => [
            '',
            'ModelStore::save(new Net(7), "net"); echo ModelStore::load("net");',
            '/^Net.*7/s',
        ],
        'docs/search.md' => ['', 'printf("%d %.2f", $hits[0]["id"], $hits[0]["score"]);', '/^7 0\.63$/'],
        'docs/speech.md' => ['', '', '/^[a-z ]+$/'],
        'docs/table-files.md' => [
            "use Talario\\Dataset;\n",
            'echo count($penguins), " ", $readings->samples()->numel();',
            '/^344 2$/',
        ],
        'docs/table-operations.md' => [
            '',
            'echo json_encode([$totals->column("total"), Dataset::load("features.parquet")->column("sales_mean2")]);',
            '/^\[\[33,30\],\[null,null,12,null\]\]$/',
        ],
        'docs/tables.md' => ['$_POST = ' . self::ROW . ';', '', '/^(1|0\.9\d+)$/'],
        'docs/tensors.md' => [
            "use Talario\\{DType, Engine, Tensor};\n",
            'echo (int) ($w->grad() === null);',
            '/^1$/',
        ],
        'docs/text-tasks.md' => [
            '',
            'echo json_encode(TokenClassifier::load("models/items")->classes());',
            '/^\["B-ITEM","I-ITEM","O"\]$/',
        ],
        'docs/training.md' => [
            "use Talario\\Checkpoint;\nuse Talario\\NN\\{Linear, Utils};\nuse Talario\\Optim\\{Adam, Optimizer};\n"
                . "use Talario\\Optim\\LRScheduler\\{CosineAnnealingLR, LinearLR, SequentialLR};\n"
                . '[$body, $head, $adapter, $path] = [new Linear(1, 1), new Linear(1, 1), new Linear(1, 1), "own.safetensors"];',
            '(new Signum($model->parameters()))->step(); echo " ", Checkpoint::load($path, $parts)["epoch"];',
            '/^(1|0\.9).* 10$/',
        ],
        'docs/trees.md' => [
            '$recorded = json_decode(gzdecode(file_get_contents("'
                . __DIR__
                . '/../fixtures/trees.json.gz")), true)["imports"]["xgboost binary"];
            file_put_contents("churn.json", $recorded["file"]); $customer = $recorded["rows"][0];',
            'echo " ", implode(" ", $churn->classes());',
            '/^0\.[7-9]\d+ stays leaves$/',
        ],
    ];

    public static function pages(): array
    {
        $pages = array_filter(
            array_diff(Page::all(), ['docs/laravel.md', 'docs/sdks.md', 'docs/adding-a-model-family.md']),
            static fn($page) => Page::blocks($page, 'php') !== [],
        );
        return array_combine($pages, array_map(static fn($page) => [$page], $pages));
    }

    /** @dataProvider pages */
    public function testTheSamplesRun(string $page): void
    {
        if ($page === 'docs/tensors.md') {
            self::vulkan();
        }
        [$scene, $after, $pattern] = self::PAGES[$page];
        $this->setTheScene();
        $samples = Page::samples($page, $scene);
        $samples[array_key_last($samples)] .= $after;
        $includes = array_map(
            fn($at) => "require '" . $this->file("{$at}.php", "<?php {$samples[$at]}") . "';",
            array_keys($samples),
        );
        [$status, $output] = self::script(
            'Engine::manualSeed(1); chdir(getenv("SCENE")); ' . implode('', $includes),
            ['-d', 'error_reporting=-1'],
            ['SCENE' => $this->dir],
        );
        self::assertSame(0, $status, $output);
        self::assertDoesNotMatchRegularExpression('/^(Warning|Notice|Deprecated): /m', $output);
        self::assertMatchesRegularExpression($pattern, $output);
    }

    public function testTheCommandLinesRun(): void
    {
        $this->setTheScene();
        copy(self::PENGUINS, "{$this->dir}/new.csv");
        $this->file('messages.txt', "Zoë lives in Oslo.\n");
        TextClassifier::load(__DIR__ . '/../fixtures/published/distilbert')->save("{$this->dir}/models/tickets");
        $program =
            escapeshellarg(PHP_BINARY) . ' -dextension="$TALARIO_TEST_EXTENSION" ' . escapeshellarg(self::PROGRAM);
        $script = str_replace('vendor/bin/talario', $program, implode('', Page::blocks('docs/command-line.md', 'sh')));
        [$status, , $errors] = $this->execute(['sh', '-ec', $script], self::NO_VULKAN);
        self::assertSame([0, ''], [$status, $errors]);
        self::assertCount(345, file("{$this->dir}/scored.csv"));
    }

    public function testTheOpThatIsShownIsTheRealOne(): void
    {
        $definition = implode("\n", array_slice(explode("\n", Page::blocks('docs/adding-an-op.md', 'rust')[0]), 2, -2));
        self::assertStringContainsString('pub fn', $definition);
        self::assertStringContainsString(
            $definition,
            file_get_contents(self::ROOT . '/talario-autograd/src/ops/activations.rs'),
        );
    }

    public function testTheFamilyThatIsShownIsTheRealOne(): void
    {
        self::assertStringContainsString(
            Page::blocks('docs/adding-a-model-family.md', 'php')[0],
            file_get_contents(self::ROOT . '/php/src/Internal/Pretrained/Text/Families/Gpt2.php'),
        );
    }

    public function testEveryLinkLeadsSomewhere(): void
    {
        foreach (Page::all() as $page) {
            $text = preg_replace('/^```.*?^```|`[^`\n]*`/ms', '', file_get_contents(self::ROOT . "/{$page}"));
            preg_match_all('/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/', $text, $links, PREG_SET_ORDER);
            foreach ($links as $link) {
                $target = self::ROOT . '/' . ($link[1] === '' ? $page : dirname($page) . "/{$link[1]}");
                self::assertFileExists($target, "{$page}: {$link[0]}");
                if (array_key_exists(2, $link)) {
                    preg_match_all('/^#+ (.+)/m', file_get_contents($target), $headings);
                    $anchors = array_map(static fn($heading) => strtr(
                        preg_replace('/[^\w -]/', '', strtolower($heading)),
                        ' ',
                        '-',
                    ), $headings[1]);
                    self::assertContains($link[2], $anchors, "{$page}: {$link[0]}");
                }
            }
        }
    }

    private function setTheScene(): void
    {
        $fixtures = realpath(__DIR__ . '/../fixtures/published');
        $links = array_map(static fn($model) => "{$fixtures}/{$model}", self::MODELS)
        + [
            'examples' => realpath(self::ROOT . '/examples'),
            'penguins.csv' => realpath(self::PENGUINS),
            'cat.jpg' => "{$fixtures}/images/turned.jpg",
            'dog.png' => "{$fixtures}/images/plain.png",
            'call.mp3' => "{$fixtures}/../media/recordings/speech.mp3",
            'resnet.onnx' => "{$fixtures}/../onnx/resnet.onnx",
            'forest.onnx' => "{$fixtures}/../onnx/forest.onnx",
            'photos/cats/1.jpg' => "{$fixtures}/images/turned.jpg",
            'photos/dogs/1.png' => "{$fixtures}/images/plain.png",
        ];
        foreach ($links as $name => $target) {
            is_dir(dirname("{$this->dir}/{$name}")) || mkdir(dirname("{$this->dir}/{$name}"), recursive: true);
            symlink($target, "{$this->dir}/{$name}");
        }
        $this->file('tickets.csv', "text,team\nI was charged twice,billing\nMy parcel is late,delivery\n");
        $this->file('readings.csv.gz', gzencode("x,y\n1.5,0\n2.5,1\n"));
    }
}
