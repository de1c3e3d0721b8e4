<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Support\Facades\File;
use Illuminate\Support\Facades\Storage;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Laravel\Facades\Talario;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\TextClassifier;

/** The disk 'bucket' is local, and the bridge reaches it only through Flysystem. */
final class DiskTest extends LaravelCase
{
    private const ON_DISK = 'models/net';

    protected function setUp(): void
    {
        parent::setUp();
        config(['talario.models.net' => ['disk' => 'bucket', 'path' => self::ON_DISK]]);
    }

    private function bucket(string $name = ''): string
    {
        return "{$this->dir}/bucket/" . self::ON_DISK . "/{$name}";
    }

    private function copies(): array
    {
        return glob(storage_path('framework/cache/talario-models/*/versions/*'));
    }

    private static function assertServed(Linear $expected): void
    {
        self::assertSame($expected->weight->toBytes(), Talario::model('net')->weight->toBytes());
    }

    public function testAModelIsTrainedOntoADiskAndServedByAnotherServer(): void
    {
        self::addCustomers(300);
        config(['talario.models.churn' => [
            'disk' => 'bucket',
            'path' => '/models/net/',
            'recipe' => \App\ChurnRecipe::class,
        ]]);
        $predict = static fn() => Talario::predict('churn', Customer::limit(2)->get());
        self::assertThrows(
            FileException::class,
            "there is no model in models/net on the disk 'bucket'; train it",
            $predict,
        );
        self::assertStringContainsString(
            "saved it in models/net on the disk 'bucket'",
            $this->artisan('talario:train churn')[1],
        );
        File::deleteDirectory(storage_path('framework'));
        self::assertSame(
            [0, "churn: models/net on the disk 'bucket' is ready.\n"],
            $this->artisan('talario:download churn'),
        );
        self::assertSame([true, false], $predict());
        self::assertCount(2, Storage::disk('bucket')->allFiles());
    }

    public function testEachSaveIsServedFromTheNextCallAndLeavesOneCopy(): void
    {
        foreach (range(1, 4) as $round) {
            $model = new Linear(3, 3);
            $round % 2 ? Talario::save('net', $model) : ModelStore::save($model, $this->bucket());
            self::assertServed($model);
            self::assertSame([1, 1], [count($this->copies()), count(glob($this->bucket('*.safetensors')))]);
        }
        // The weights are not fetched again.
        unlink(glob($this->bucket('*.safetensors'))[0]);
        self::assertServed($model);
        Talario::save('net', $model);
        File::deleteDirectory(storage_path('framework'));
        self::assertServed($model);
    }

    public function testASaveThatWasCutOffLeavesAWholeModel(): void
    {
        [$old, $new] = [new Linear(3, 3), new Linear(3, 3)];
        Talario::save('net', $old);
        ModelStore::save($new, "{$this->dir}/new");
        $metadata = file_get_contents("{$this->dir}/new/talario-model.json");
        $weights = glob("{$this->dir}/new/*.safetensors")[0];
        $writes = [
            [basename($weights),       file_get_contents($weights), $old],
            ['.talario-model.spare.json', $metadata,                   $old],
            ['talario-model.json',        $metadata,                   $new],
        ];
        foreach ($writes as [$name, $contents, $served]) {
            foreach ([0, 50, strlen($contents) - 1, null] as $length) {
                file_put_contents($this->bucket($name), substr($contents, 0, $length));
                self::assertServed($served);
            }
        }
    }

    public function testADamagedDownloadIsNotKept(): void
    {
        Talario::save('net', $model = new Linear(3, 3));
        $weights = glob($this->bucket('*.safetensors'))[0];
        $bytes = file_get_contents($weights);
        file_put_contents($weights, substr_replace($bytes, 'oops', -4));
        self::assertThrows(
            FileException::class,
            "'bucket': the weights are damaged",
            static fn() => Talario::model('net'),
        );
        self::assertSame([], $this->copies());
        file_put_contents($weights, $bytes);
        self::assertServed($model);
    }

    public function testWorkersGetOnlyWholeModelsInOrderWhileOneIsSavedAgain(): void
    {
        $save = static function (int $version): void {
            $model = (new Linear(64, 64))->requiresGrad_(false);
            array_map(static fn($tensor) => $tensor->fill_($version), $model->parameters());
            Talario::save('net', $model);
        };
        $save(1);
        $code = 'require ini_get("auto_prepend_file"); require $argv[1]; $app = require "bootstrap/app.php";
            $app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
            config(["talario.models.net" => ["disk" => "bucket", "path" => "models/net"]]);
            for ($last = 0, $end = time() + 90; $last < 30 && time() < $end; $last = $now) {
                $net = Talario\Laravel\Facades\Talario::model("net");
                $now = $net->weight->mean()->item();
                $now === $net->bias->mean()->item() && $now >= $last || exit(1);
                touch("started-" . getmypid());
            }
            exit($last < 30 ? 1 : 0);';
        $workers = array_map(fn() => $this->startPhp(['-r', $code, __DIR__ . '/app/autoload.php']), range(1, 3));
        $this->waitUntil('the workers run', fn() => count(glob("{$this->dir}/started-*")) === 3);
        array_map($save, range(2, 30));
        array_map($this->finish(...), $workers);
        self::assertCount(1, $this->copies());
    }

    public function testAFolderInTheHubsLayoutIsCopiedWhole(): void
    {
        File::copyDirectory("{$this->dir}/published/embedder", $this->bucket());
        config(['talario.models.copy' => [
            'class' => Embedder::class,
            'repository' => self::ON_DISK,
            'disk' => 'bucket',
        ]]);
        self::assertSame(Talario::embed('search', 'cat')->toArray(), Talario::embed('copy', 'cat')->toArray());

        File::deleteDirectory($this->bucket());
        $classifier = TextClassifier::load("{$this->dir}/published/distilbert");
        foreach ([['a', 'b'], ['c', 'd']] as $classes) {
            $classifier->newHead($classes)->save($this->bucket());
            self::assertSame($classes, Talario::model('net')->classes());
        }
    }

    public function testMistakesAreNamed(): void
    {
        config(['talario.models.net.disk' => 'nowhere', 'talario.models.search.adapter' => 'mine']);
        self::assertThrows(FileException::class, 'Disk [nowhere] does not have', static fn() => Talario::model('net'));
        foreach ([
            "has 'adapter', which Talario\Pretrained\Embedder does not take" => static fn() => Talario::model('search'),
            "the model 'mood' needs a 'path'" => static fn() => Talario::save('mood', new Linear(1, 1)),
        ] as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
    }

    public function testTheFakeSavesNothing(): void
    {
        config(['talario.models.net.disk' => 'nowhere']);
        Talario::fake();
        Talario::save('net', $model = new Linear(1, 1));
        Talario::assertUsed('net', static fn(array $inputs) => $inputs === [$model]);
    }
}
