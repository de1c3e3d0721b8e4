<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use App\Journal;
use Illuminate\Support\Facades\Bus;
use Talario\Dataset;
use Talario\Estimators\LinearRegression;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Jobs\PredictRows;
use Talario\Pipeline;
use Talario\Pretrained\Embedder;

final class NamedModelsTest extends LaravelCase
{
    public function testTheConfigIsPublishedAndCanBeCached(): void
    {
        self::addCustomers(60);
        $path = "{$this->dir}/config/talario.php";
        $this->finish($this->startArtisan(['config:cache']));
        unlink($path);
        $this->finish($this->startArtisan(['talario:train', 'churn']));
        self::assertSame([['name' => 'churn', 'rows' => 60]], Journal::read('trained'));

        $this->finish($this->startArtisan(['vendor:publish', '--tag=talario-config']));
        self::assertSame([], (require $path)['models']);
    }

    public function testTheFacadeGivesWhatTheModelsGive(): void
    {
        self::addCustomers(60);
        $this->artisan('talario:train churn');
        $row = ['plan' => 'free', 'visits' => 0, 'spend' => 0.5];
        $expected = Talario::model('churn')->predictProba([$row]);
        self::assertSame($expected, Talario::predictProba('churn', Customer::whereKey(1)->get()));
        self::assertSame($expected, Talario::predictProba('churn', Talario::dataset(Customer::whereKey(1))));
        self::assertNotSame(Talario::model('churn'), Talario::model('churn'));

        $embedder = Embedder::load("{$this->dir}/published/embedder");
        self::assertSame($embedder->embed('cat')->toArray(), Talario::embed('search', 'cat')->toArray());
        self::assertSame($embedder->embed(['cat'])->toArray(), Talario::embed('search', collect(['cat']))->toArray());
        self::assertSame(Talario::model('mood')->predictProba(['cat']), Talario::predictProba('mood', ['cat']));

        $cases = [
            'Embedder, which has no predict()' => static fn() => Talario::predict('search', ['cat']),
            'Pipeline, which has no embed()' => static fn() => Talario::embed('churn', 'cat'),
            'input 2 must be text, not null' => static fn() => Talario::embed('search', ['cat', null]),
        ];
        foreach ($cases as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, $call);
        }
    }

    public function testResultsKeepTheKeysOfTheirInputs(): void
    {
        self::addCustomers(60);
        $this->artisan('talario:train churn');
        $customers = Customer::whereKey([7, 3])->get();
        $expected = array_combine([3, 7], Talario::predictProba('churn', $customers));
        self::assertSame($expected, Talario::predictProba('churn', $customers->keyBy('id')));
        $texts = collect(['b' => 'cat', 'a' => 'dog']);
        foreach ([null, ['mood' => 'glad', 'search' => [1, 0]]] as $answers) {
            $answers === null || Talario::fake($answers);
            self::assertSame(['b', 'a'], array_keys(Talario::predict('mood', $texts)));
            self::assertThrows(ArgumentException::class, 'have keys', static fn() => Talario::embed('search', $texts));
        }
    }

    public function testRowsAreReadAsTheTrainingDataWas(): void
    {
        $rows = [['plan' => '1.234,5', 'y' => 1234.5], ['plan' => '2,5', 'y' => 2.5], ['plan' => '7', 'y' => 7.0]];
        (new Pipeline([], new LinearRegression()))->fit(Dataset::fromRows($rows, 'y'))->save(
            "{$this->dir}/storage/churn",
        );
        self::addCustomers(1);
        Customer::query()->update(['plan' => '1.200']);
        array_map(Bus::dispatchSync(...), PredictRows::chunks('churn', Customer::query(), 'spend'));
        $results = [...$this->get('/churn?plan=1.200'), ...$this->get('/customers/1/churn'), Customer::value('spend')];
        self::assertEqualsWithDelta([1200, 1200, 1200], $results, 0.01);
    }

    public function testABadEntryIsNamed(): void
    {
        $load = static fn() => Talario::model('odd');
        self::assertThrows(
            ArgumentException::class,
            "no model 'odd'; it has 'churn', 'spend', 'search', 'mood'",
            $load,
        );
        $cases = [
            "'odd' in config/talario.php must be of type array, not string" => 'storage/odd',
            "needs a 'path' or a 'repository'" => ['path' => null],
            "has 'recipie', and takes only 'path', 'recipe'" => ['path' => 'a', 'recipie' => 'b'],
            "'recipe' of the model 'odd' in config/talario.php must be of type string" => ['recipe' => $load],
            "needs a 'class'" => ['repository' => $this->dir],
            "needs a 'repository'" => ['class' => Embedder::class],
            'must be one in Talario\Pretrained, not App\Customer' => [
                'class' => Customer::class,
                'repository' => $this->dir,
            ],
        ];
        foreach ($cases as $message => $entry) {
            config(['talario.models.odd' => $entry]);
            self::assertThrows(ArgumentException::class, $message, $load);
        }
    }

    public function testTheDownloadCommandFillsTheCacheThatDotEnvNames(): void
    {
        $entry = ['class' => Embedder::class, 'repository' => 'test/gated', 'revision' => 'v1'];
        $config = ['models' => ['churn' => ['path' => 'churn'], 'search' => $entry]];
        file_put_contents("{$this->dir}/config/talario.php", '<?php return ' . var_export($config, true) . ';');
        $this->start([PHP_BINARY, '-n', '-S', '127.0.0.1:0', __DIR__ . '/../fixtures/hub.php'], [
            'HUB_STATE' => $this->dir,
            'HUB_FILES' => "{$this->dir}/published/embedder",
        ]);
        $endpoint = fn() => preg_match('~\((http://[\d.:]+)\)~', $this->logs(), $found) === 1 ? $found[1] : null;
        $this->waitUntil('the hub listens', $endpoint);
        // The cache and the token come from .env, which Laravel stops reading once its configuration is cached.
        file_put_contents("{$this->dir}/.env", "HF_HOME={$this->dir}/hub\nHF_TOKEN=let-me-in\n");
        $unset = ['HF_HOME' => '', 'HF_HUB_CACHE' => '', 'HF_HUB_OFFLINE' => '', 'HF_TOKEN' => ''];
        $environment = ['HF_ENDPOINT' => $endpoint(), 'no_proxy' => '*', 'XDG_CACHE_HOME' => $this->dir] + $unset;

        $this->finish($this->startArtisan(['config:cache'], $environment));
        $this->finish($this->startArtisan(['talario:download'], $environment));
        self::assertStringContainsString('search: test/gated is ready.', $this->logs());
        $snapshot = "{$this->dir}/hub/hub/models--test--gated/snapshots/" . str_repeat('b', 40);
        self::assertFileEquals("{$this->dir}/published/embedder/model.safetensors", "{$snapshot}/model.safetensors");
    }

    public function testTheDownloadCommandGoesOnPastAFailureAndReportsIt(): void
    {
        config(['talario.models.mood.repository' => "{$this->dir}/config"]);
        [$status, $output] = $this->artisan('talario:download churn mood search');
        self::assertSame(1, $status);
        self::assertMatchesRegularExpression(
            "~^churn: it has no 'repository' or 'disk' to download from\nmood: cannot load .*\nsearch: .* is ready~",
            $output,
        );
    }
}
