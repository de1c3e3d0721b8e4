<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Bridge\IndexFolder;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pretrained\Embedder;
use Talario\SafeTensorsIO;
use Talario\Search\Index;
use Talario\Tests\Saved\StoreCase;

final class IndexFolderTest extends StoreCase
{
    private const EMBEDDER = Models::FIXTURES . '/published/embedder';

    private function store(): IndexFolder
    {
        return new IndexFolder($this->dir, self::EMBEDDER);
    }

    private static function documents(): array
    {
        $document = static fn($id, $text, $vector) => compact('id', 'text', 'vector') + ['metadata' => ['n' => $id]];
        return array_map(
            $document,
            [7, 'b', 'c'],
            Models::TEXTS,
            Embedder::load(self::EMBEDDER)->embed(Models::TEXTS)->toArray(),
        );
    }

    public function testItHoldsWhatAnIndexWouldAndOpensAsOne(): void
    {
        self::assertSame([], $this->store()->search('cat', []));
        $this->store()->put($documents = self::documents());
        $index = (new Index(Embedder::load(self::EMBEDDER)))->putMany(
            array_column($documents, 'text', 'id'),
            array_column($documents, 'metadata', 'id'),
        );
        self::assertSame($index->search('cat'), $this->store()->search('cat', []));
        self::assertSame($index->search('cat'), Index::load($this->dir)->search('cat'));

        $ids = fn(array $options) => array_column($this->store()->search($documents[1]['vector'], $options), 'id');
        self::assertSame([['b'], ['b'], [7]], [
            $ids(['limit' => 1]),
            $ids(['maxItems' => 1]),
            $ids(['where' => ['n' => 7]]),
        ]);
        $this->store()->remove(['7', 'b', 'unknown']);
        self::assertSame(['c'], $ids([]));
        $this->store()->clear();
        self::assertCount(0, Index::load($this->dir));
        touch("{$this->dir}/notes.txt");
        $this->store()->drop();
        self::assertSame([["{$this->dir}/notes.txt"], []], [glob("{$this->dir}/*"), $ids([])]);
    }

    public function testProcessesLoseNoneOfEachOthersDocuments(): void
    {
        $code = '[$dir, $embedder] = [getenv("DIR"), getenv("EMBEDDER")];
            $child = pcntl_fork();
            $vector = Talario\Pretrained\Embedder::load($embedder)->embed("a")->toArray();
            for ($at = 0; $at < 8; $at++) {
                (new Talario\Internal\Bridge\IndexFolder($dir, $embedder))->put([["id" => "$child $at", "text" => "", "metadata" => [], "vector" => $vector]]);
            }
            $child === 0 || pcntl_wait($status);';
        self::assertSame([0, ''], self::script($code, [], ['DIR' => $this->dir, 'EMBEDDER' => self::EMBEDDER]));
        self::assertCount(16, Index::load($this->dir));
    }

    public function testAVectorOfAnotherEmbedderIsRefusedThoughItsWidthFits(): void
    {
        $this->store()->put(self::documents());
        $tuned = "{$this->dir}/tuned";
        exec('cp -r ' . escapeshellarg(self::EMBEDDER) . ' ' . escapeshellarg($tuned));
        $weights = SafeTensorsIO::load("{$tuned}/model.safetensors");
        SafeTensorsIO::save("{$tuned}/model.safetensors", array_map(static fn($one) => $one->mul(1.01), $weights));
        $store = new IndexFolder($this->dir, $tuned);
        $vector = Embedder::load($tuned)->embed('cat')->toArray();
        self::assertThrows(ArgumentException::class, 'another embedder', static fn() => $store->search($vector, []));
        self::assertSame($this->store()->search('cat', []), $store->search('cat', []));
    }

    public function testAMistakeChangesNothing(): void
    {
        [$good, $other] = self::documents();
        $this->store()->put([$good]);
        $put = fn(array $bad) => fn() => $this->store()->put([['id' => 8] + $good, $bad + $other]);
        $mistakes = [
            "the vector of document 'b' must be" => $put(['vector' => [1.0]]),
            'finite numbers' => $put(['vector' => array_replace($good['vector'], [NAN])]),
            'must be of type float' => $put(['vector' => ['1']]),
            'has a DateTime' => $put(['metadata' => [new \DateTime()]]),
            "the query has 'filter'" => fn() => $this->store()->search('a', ['filter' => 'x']),
            "'where' of the query must be" => fn() => $this->store()->search('a', ['where' => 'n = 1']),
            'another embedder' => fn() => (new IndexFolder(
                $this->dir,
                Models::FIXTURES . '/published/distilbert',
            ))->clear(),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
        // Only the hub has revisions.
        self::assertThrows(
            FileException::class,
            'nor a repository',
            (new IndexFolder($this->dir, self::EMBEDDER, 'v2'))->clear(...),
        );
        self::assertCount(1, Index::load($this->dir));
        ModelStore::save(new Linear(1, 1), $this->dir);
        self::assertThrows(FileException::class, 'not an Index', fn() => $this->store()->drop());
    }
}
